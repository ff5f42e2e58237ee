# "Robust Network Scale-up Method Estimators": its figures, its Table 2, and a verdict on each of its claims.
page: nsum.reports.paper
figures: true
hydra:
  sweeper:
    params:
      rho: range(0.01,0.11,0.01)
      epsilon: range(0,0.11,0.01)
designs:
  - {network: er, mu: "15,50,150"}
  - {network: sf}
  # The block model as the paper writes it, and with `a` inside the hidden block only. a is e^-4, ..., e^4.
  - network: sbm,sbm_hidden
    a: 0.0183156388887,0.0497870683679,0.135335283237,0.367879441171,1,2.71828182846,7.38905609893,20.0855369232,54.5981500331
  - {network: "er,sf", rho: "0.01,0.05,0.1", epsilon: 0, transmission: "range(0.1,1.1,0.1)"}
  - {network: "er,sf", rho: "0.01,0.05,0.1", epsilon: 0, recall: "range(0,1.1,0.1)"}
