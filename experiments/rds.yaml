# @package _global_
# Ong and Wang's study of the latent-degree model: 1,000 samples of 500 from populations of 5,000.
defaults:
  - override /study: rds

graphs: 20
