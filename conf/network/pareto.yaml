# No graph: degrees with a Pareto tail and binomial answers.
_target_: nsum.simulate.pareto_degrees
shape: 1.5
concentration: null  # alpha + beta, for beta-binomial answers
