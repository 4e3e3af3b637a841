"""What jobs tell the user. It is shown when the run ends, below Snakemake's own output."""

import os
import shutil
import sys

from vocabsmith.cache.folders import Results, write_atomically
from vocabsmith.cache.job import Job

_COLLECTING = "VOCABSMITH_COLLECTS_MESSAGES"


def start_collecting(results: Results) -> None:
    shutil.rmtree(results.messages, ignore_errors=True)
    os.environ[_COLLECTING] = "1"


def tell(results: Results, job: Job, message: str) -> None:
    """Inside someone else's workflow nobody collects messages, so they are printed at once."""
    if _COLLECTING in os.environ:
        try:
            return write_atomically(results.messages / f"{job.key}.txt", message)
        except OSError:
            pass
    return print(message, file=sys.stderr, flush=True)


def collected(results: Results) -> list[str]:
    files = sorted(results.messages.glob("*.txt"))
    return list(dict.fromkeys(file.read_bytes().decode() for file in files))
