# Scale-free: Goh's static model.
_target_: nsum.simulate.scale_free
gamma: 2.5
directed: false
