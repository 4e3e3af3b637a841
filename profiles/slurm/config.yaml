# snakemake --profile profiles/slurm --configfile mine.yaml
# Needs the extra: pip install ".[slurm]". See docs/clusters.md.
executor: slurm
jobs: 100
# The most CPUs that one submission asks for. Lower it if your nodes have fewer.
cores: 8
# Downloads and publishing run on the submitting host, this many at once.
local-cores: 4
# Each retry doubles a job's memory and time.
retries: 2
latency-wait: 60

# Uncomment what your cluster needs.
# default-resources:
#   slurm_account: my-account
#   slurm_partition: cpu
# set-resources:
#   calibrate_model: {slurm_partition: gpu, gpu: 1}
