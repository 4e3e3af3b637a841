# Snakemake finds this profile by itself, beside the Snakefile.
rerun-incomplete: true
# A cached path is the hash of what made it, so Snakemake's own records add nothing.
rerun-triggers: [mtime]
drop-metadata: true
# The jobs are alike, so an optimal schedule is not worth its solver's time.
scheduler: greedy
# A job's "reason" lists its inputs, which can be thousands of shards.
quiet: [reason]
