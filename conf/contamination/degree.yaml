# The answer is the degree.
_target_: nsum.simulate.contamination.degree
