# Are the paper's constants good ones? Each is varied on its own.
hydra:
  sweeper:
    params:
      network: er,sf
      rho: 0.01,0.05,0.1
      epsilon: range(0,0.11,0.01)
designs:
  - myriad_k: 0.02,0.05,0.1,0.2,0.5,1,2
  - huber_k: 0.5,1,1.5,2,3
  - trim: 0.05,0.1,0.2,0.3,0.4
