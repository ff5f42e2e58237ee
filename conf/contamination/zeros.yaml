# The answer is 0.
_target_: nsum.simulate.contamination.zeros
