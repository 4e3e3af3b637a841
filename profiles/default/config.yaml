# Snakemake finds this profile by itself, beside the Snakefile. It applies with --profile too.
__use_yte__: true
__definitions__:
  - from importlib.util import find_spec

rerun-incomplete: true
# One result that fails must not keep the others, or the index, from being made.
keep-going: true
# A cached path is the hash of what made it, so Snakemake's other triggers add nothing.
rerun-triggers: [mtime]
# A job's "reason" lists its inputs, which can be thousands of shards.
quiet: [reason]
# The jobs are alike, so an optimal schedule is not worth its solver's time.
scheduler: greedy
# The short console. If vocabsmith is not installed, the Snakefile says how to do that.
?if find_spec("snakemake_logger_plugin_vocabsmith"):
  logger: vocabsmith
