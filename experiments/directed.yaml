# What if ties go one way? In the block model, outsiders are also less likely to know a member.
hydra:
  sweeper:
    params:
      rho: 0.01,0.05,0.1
      epsilon: range(0,0.11,0.01)
designs:
  - {network: "er,sf", network.directed: "false,true"}
  - {network: sbm, network.directed: true, network.visibility: "0.25,0.5,0.75,1"}
