# An array of SLURM jobs, each with Dask workers on its own cores, and then a job that reduces.
mode: slurm
jobs: 4
cores: 2          # for each job
memory: 4G        # for each job
time: "01:00:00"  # for each job, in quotes; a job that nears it is requeued
partition: null
account: null
setup: []         # shell lines that run first, such as "module load python"
options: []       # more sbatch options, such as "--qos=long"
dry_run: false    # print the commands and scripts, and change nothing
