# The paper's whole simulation: 33 networks x 10 prevalences x 11 levels of contamination.
hydra:
  sweeper:
    params:
      network: er,sf,sbm
      mu: 15,50,150
      # e^-4, e^-3, ..., e^4
      a: 0.0183156388887,0.0497870683679,0.135335283237,0.367879441171,1,2.71828182846,7.38905609893,20.0855369232,54.5981500331
      rho: range(0.01,0.11,0.01)
      epsilon: range(0,0.11,0.01)
