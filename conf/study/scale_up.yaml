# @package _global_
# Network scale-up surveys. Any setting from `nodes` down can be swept, and so can those of the two groups.
defaults:
  - _self_
  - /network: er
  - /contamination: extremes

study: nsum.studies.scale_up
page: nsum.reports.sweep

subpopulations: 10  # hidden groups for each graph
trials: 10          # surveys for each hidden group
estimators: [MoR, MoR-Median, MoR-TM10, MoR-HQ1, MoR-HQ2, MoR-HSK2, MoR-HSK5, MoR-Huber, MoR-Myriad,
             RoS, RoS-Median, RoS-TM10, RoS-HQ1, RoS-HQ2, RoS-HSK2, RoS-HSK5, RoS-Huber, RoS-Myriad]
custom_estimators: {}  # NAME: {_target_: module.function, ...}; list NAME under `estimators`
coverage: false        # also keep each survey's 95% intervals, and report how often they cover
replicates: 1000       # bootstrap replicates behind such an interval

nodes: 1000000
mu: 50           # mean degree
a: 1             # assortativity; only the block model has it
rho: 0.05        # prevalence of the hidden group
epsilon: 0       # share of contaminated answers
sample_size: 500

# Errors in everyone's reports. They combine with each other and with contamination.
transmission: 1     # chance that a tie to the hidden group is reported
recall: 0           # deviation of a reported count, as a share of the count
degree_noise: 0     # sigma of a log-normal factor on the reported degree
degree_heaping: 0   # chance that a degree is rounded to a multiple of 5
degree_outliers: 0  # chance that a degree is reported ten times too large
known_share: 0      # above 0, degrees are estimated from known groups that hold this share of people

# The estimators' constants.
trim: 0.2         # share dropped by TM10 and the hinge estimators, both ends together
huber_k: 1.5
huber_scale: mad  # or proposal2
myriad_k: 0.2
