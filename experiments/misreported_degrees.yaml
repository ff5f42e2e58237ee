# What if degrees are noisy, rounded to fives, or now and then ten times too large? One error at a time.
hydra:
  sweeper:
    params:
      network: er,sf
      rho: 0.01,0.05,0.1
      epsilon: range(0,0.11,0.01)
designs:
  - degree_noise: 0,0.25,0.5,1
  - degree_heaping: 0,0.5,1
  - degree_outliers: 0,0.01,0.05,0.1
