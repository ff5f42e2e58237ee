# @package _global_
# Where the latent-degree model fails: log-normal degrees, and reports that ignore its rules.
defaults:
  - override /study: rds

scenario: misspecified
graphs: 10
trials: 20
