# One Dask cluster across SLURM jobs, with its scheduler in this process.
defaults:
  - slurm
  - _self_

mode: jobqueue
tls: true        # without it, anyone who can reach the scheduler can run code as you
interface: null  # the network interface to use, such as ib0
