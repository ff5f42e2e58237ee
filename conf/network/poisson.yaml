# No graph: Poisson degrees and binomial answers.
_target_: nsum.simulate.poisson_degrees
concentration: null  # alpha + beta, for beta-binomial answers
