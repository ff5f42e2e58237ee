# The answer is uniform from 0 to the degree.
_target_: nsum.simulate.contamination.uniform
