# What every study shares. The science is in study/.
defaults:
  - _self_
  - study: scale_up
  - cluster: local

seed: 2023
graphs: 10      # independent graphs for each cell; raise it later to grow a sweep
out: null       # results/<experiment>; a single cell is then printed and not kept
report: true    # write report.html
figures: false  # also draw every publication figure, as PDF and PNG
designs: []     # several factorials in one sweep: each entry is laid over hydra.sweeper.params
