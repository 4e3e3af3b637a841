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


def tell(results: Results, job: Job, message: str, *, lasting: bool = False) -> None:
    """A message is also printed at once unless it is sure to be collected: someone else's workflow
    may have no hooks, and some executors do not pass the environment on. One that is not
    `lasting` is about a failure, and is dropped if a retry makes that good."""
    is_collected = False
    with suppress(OSError):
        write_atomically(
            results.messages / f"{job.key}.{'note' if lasting else 'failure'}", message
        )
        is_collected = _COLLECTING in os.environ
    if not is_collected:
        print(message, file=sys.stderr, flush=True)


def collected(results: Results, jobs: Mapping[str, Job]) -> list[str]:
    """In the order of the plan, which ends with the summary."""
    files = {file.name: file for file in results.messages.glob("*")}
    holding = [
        files[name]
        for key, job in jobs.items()
        for name in (f"{key}.note", f"{key}.failure")
        if name in files and (name.endswith(".note") or not (results.root / job.output).exists())
    ]
    return list(dict.fromkeys(file.read_bytes().decode() for file in holding))
