# Does the best estimator depend on what a contaminated answer becomes?
hydra:
  sweeper:
    params:
      network: er,sf
      rho: 0.01,0.05,0.1
      contamination: extremes,zeros,degree,uniform,half,shift
      epsilon: range(0,0.11,0.01)
