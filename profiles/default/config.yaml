# Snakemake loads this profile by itself.

# A killed run needs no clean-up: llamake's own lock dies with its holder, and unfinished jobs run again.
nolock: true
rerun-incomplete: true
# The default scheduler solves an integer program in each round, which a thousand short jobs make costly.
scheduler: greedy
# Unless --cores says otherwise.
cores: all
