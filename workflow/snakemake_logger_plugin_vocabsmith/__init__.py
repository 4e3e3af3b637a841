"""Makes `--logger vocabsmith` known to Snakemake, which finds plugins by their package's name."""

from vocabsmith.pipeline.console import LogHandler

__all__ = ["LogHandler"]
