# snakemake all --workflow-profile config/profiles/slurm
# The working directory, the cache and llamake itself must be on a file system that all nodes share.
executor: slurm
jobs: 100
# The most cores that one job asks for.
cores: 16
# Four presets' short jobs go in one Slurm job, which costs seconds to start.
group-components:
  preset: 4
# Each retry asks for more memory.
retries: 2
latency-wait: 60
default-resources:
  mem_mb: 1000
  runtime: 10

# As in profiles/default, which this profile replaces.
nolock: true
rerun-incomplete: true
scheduler: greedy
