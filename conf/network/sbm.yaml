# Two blocks: the hidden group and the rest.
_target_: nsum.simulate.block_model
within: both   # where `a` applies: inside both blocks, or inside the hidden one only
directed: false
visibility: 1  # with directed ties, a factor on the chance that an outsider knows a member
