# Which errors shrink with more respondents, and which are bias?
hydra:
  sweeper:
    params:
      network: er,sf
      rho: 0.01,0.05,0.1
      sample_size: 100,200,500,1000,2000
      epsilon: range(0,0.11,0.01)
