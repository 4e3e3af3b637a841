# Snakemake finds this profile by itself, beside the Snakefile. It applies with --profile too.
rerun-incomplete: true
# A cached path is the hash of what made it, so Snakemake's other triggers add nothing.
rerun-triggers: [mtime]
# A job's "reason" lists its inputs, which can be thousands of shards.
quiet: [reason]
# The jobs are alike, so an optimal schedule is not worth its solver's time.
scheduler: greedy
