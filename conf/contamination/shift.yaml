# The answer is near the truth.
_target_: nsum.simulate.contamination.shift
by: 2
