"""What jobs tell the user. It is shown when the run ends, below Snakemake's own output."""

import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress

from vocabsmith.cache.folders import Results, write_atomically
from vocabsmith.cache.job import Job

_COLLECTING = "VOCABSMITH_COLLECTS_MESSAGES"


def start_collecting(results: Results) -> None:
    shutil.rmtree(results.messages, ignore_errors=True)
    os.environ[_COLLECTING] = "1"


def tell(results: Results, job: Job, message: str) -> None:
    """A message is also printed at once unless it is sure to be collected: someone else's workflow
    may have no hooks, and some executors do not pass the environment on."""
    is_collected = False
    with suppress(OSError):
        write_atomically(results.messages / f"{job.key}.txt", message)
        is_collected = _COLLECTING in os.environ
    if not is_collected:
        print(message, file=sys.stderr, flush=True)


def collected(results: Results, jobs: Mapping[str, Job]) -> list[str]:
    """A failure that a retry made good is left out."""

    def still_holds(job: Job | None) -> bool:
        return job is None or job.stage == "conclude" or not (results.root / job.output).exists()

    files = sorted(results.messages.glob("*.txt"))
    files = [file for file in files if still_holds(jobs.get(file.stem))]
    return list(dict.fromkeys(file.read_bytes().decode() for file in files))
