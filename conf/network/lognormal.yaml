# No graph: log-normal degrees and overdispersed answers, as in real surveys.
_target_: nsum.simulate.lognormal_degrees
sigma: 0.8
concentration: 50  # alpha + beta of the beta-binomial answers; null for binomial ones
