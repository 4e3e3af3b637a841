# snakemake --profile profiles/slurm --configfile mine.yaml
# Needs the extra: pip install ".[slurm]". See docs/clusters.md.
executor: slurm
jobs: 100
# Downloads and publishing run on the submitting host, on this many cores.
local-cores: 4
# Each retry doubles a job's memory and time.
retries: 2
latency-wait: 60
keep-going: true
# Reading and counting jobs are short, so several go in one submission.
group-components:
  text: 4
  count: 4

# Uncomment what your cluster needs.
# default-resources:
#   slurm_account: my-account
#   slurm_partition: cpu
# set-resources:
#   calibrate_model: {slurm_partition: gpu, gpu: 1}
