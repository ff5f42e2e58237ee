# What if degrees are estimated from known groups that hold this share of people? At 0 they are reported.
hydra:
  sweeper:
    params:
      network: er,sf
      rho: 0.01,0.05,0.1
      known_share: 0,0.02,0.05,0.1,0.2
      epsilon: range(0,0.11,0.01)
