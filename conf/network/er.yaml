# Erdős–Rényi: each pair is tied with the same probability.
_target_: nsum.simulate.erdos_renyi
directed: false
