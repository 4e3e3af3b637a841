# What the Snakemake workflow catalog shows as this workflow's usage.
usage:
  mandatory-flags:
    desc: >-
      No flag is needed, but the jobs run in Snakemake's own Python. Install vocabsmith there first,
      with `pip install` and this repository's git URL.
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
