"""What the Snakefile and the rules call. Only this part of the pipeline imports Snakemake."""
