# The paper's: half answer 0 and half answer their degree.
_target_: nsum.simulate.contamination.extremes
