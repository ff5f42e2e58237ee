# The answer is Binomial(degree, 1/2).
_target_: nsum.simulate.contamination.half
