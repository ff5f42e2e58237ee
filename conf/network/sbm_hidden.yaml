# The block model with `a` inside the hidden block only, so that `paper` can show it as a network of its own.
defaults:
  - sbm
within: hidden
