# What the Snakemake workflow catalog shows as this workflow's usage.
usage:
  mandatory-flags:
    desc: >-
      No flag is needed, but the run is planned in Snakemake's own Python. Install vocabsmith there first,
      with `pip install` and this repository's git URL.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
