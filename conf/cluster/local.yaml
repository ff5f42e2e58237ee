# Dask workers on this machine, on loopback only.
mode: local
workers: null  # one for each usable core, and none for a job of a few seconds
