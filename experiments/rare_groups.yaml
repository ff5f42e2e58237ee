# Which estimators still work as the prevalence falls to 0.01%?
hydra:
  sweeper:
    params:
      network: er,sf
      mu: 50,150
      rho: 0.0001,0.0002,0.0005,0.001,0.002,0.005,0.01
      epsilon: range(0,0.11,0.01)
