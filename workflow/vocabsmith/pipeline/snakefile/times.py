"""Find the cached files whose times would make Snakemake run a finished job again.

A path in the store is the hash of what made it, so its time means nothing. But copying the cache
leaves the times in any order.
"""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.store import CHECKSUMS, TIMESTAMP, Results


def newer_inputs(jobs: Mapping[str, Job], results: Results) -> set[tuple[str, str]]:
    """Each job's key with each of its inputs that is newer than what was made from it.

    Only these are `ancient`. If all inputs were, Snakemake would overlook missing outputs below
    an interrupted job. `jobs` lists inputs before their readers.
    """
    time_of = cache(lambda path: _time(f"{results.root}/{path}"))
    found, made_from = set(), dict.fromkeys(jobs, math.inf)
    for key, job in reversed(list(jobs.items())):
        # Like Snakemake, judge a job whose outputs are gone by what was made from them.
        times = [time for time in map(_time, _outputs(job, results)) if time]
        if (oldest := min(times, default=made_from[key])) == math.inf:
            continue
        oldest = min(oldest, _time(str(results.benchmark(job.rule, key))) or oldest)
        paths = (path for paths in job.inputs.values() for path in paths)
        found |= {(key, path) for path in paths if (time_of(path) or 0) > oldest}
        for source in job.upstream_keys:
            made_from[source] = min(made_from[source], oldest)
    return found


def _outputs(job: Job, results: Results) -> list[str]:
    if job.marker:
        return [f"{results.root}/{job.marker}"]
    with suppress(OSError), os.scandir(f"{results.root}/{job.folder}") as found:
        return [item.path for item in found if item.name != CHECKSUMS]
    return []


def _time(path: str) -> float | None:
    """The time that Snakemake sees: for a folder, that of the timestamp file in it."""
    for watched in (f"{path}/{TIMESTAMP}", path):
        with suppress(OSError):
            return os.stat(watched).st_mtime  # noqa: PTH116 (Path is slow for thousands of shards)
    return None
