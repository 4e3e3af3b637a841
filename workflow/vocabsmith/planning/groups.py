"""Which jobs go to a cluster as one submission.

A group is one entry's small jobs, or one merge with the counts and shards that it adds up. So its
size depends neither on the corpus nor on the length of a sweep.
"""

from collections.abc import Collection
from dataclasses import replace

from vocabsmith.cache.job import Job
from vocabsmith.planning.resources import LOCAL_STAGES, TORCH_STAGES

# Jobs expected to take longer than this are worth a submission of their own.
_SMALL_MINUTES = 12
# Whenever one input of a group is finished, Snakemake looks at all of them again.
_MOST_INPUTS = 100
_TEXT_STAGES = frozenset({"download", "stream", "shard", "count", "merge"})
_CLOSING_STAGES = frozenset({"index", "publish", "conclude"})
_LEADING_STAGES = frozenset({"merge", "report"})


def grouped(jobs: dict[str, Job], built: Collection[str]) -> dict[str, Job]:
    """`jobs` lists inputs before their readers. The keys in `built` were run while planning.

    A group is led by its last job. A job can join only the earliest of the groups that read it, so
    every group waits for earlier ones alone, and there is never a cycle.
    """
    order = _text_first(jobs, built)
    readers: dict[str, set[int]] = {job.output: set() for job in jobs.values()}
    result = dict(jobs)
    for position, job in reversed(list(enumerate(order))):
        leaders = readers[job.output]
        joins = bool(leaders) and _may_join(job, order[min(leaders)], len(leaders))
        leader = min(leaders) if joins else position
        for role in job.inputs.values():
            for output in role:
                readers[output].add(leader)
        if _is_small(job):
            kind = "text" if order[leader].stage in _TEXT_STAGES else "steps"
            result[job.key] = replace(job, group=f"{kind}-{order[leader].key[:8]}")
    return result


def _text_first(jobs: dict[str, Job], built: Collection[str]) -> list[Job]:
    """Counting comes before all else that reads a shard, so that shards join their counts."""
    ready = {jobs[key].output for key in built}
    early, late = [], []
    for job in jobs.values():
        if job.stage in _TEXT_STAGES and all(map(ready.issuperset, job.inputs.values())):
            ready.add(job.output)
            early.append(job)
        elif job.key not in built and job.stage not in _CLOSING_STAGES:
            late.append(job)
    return early + late


def _is_small(job: Job) -> bool:
    """Jobs that run a model stay alone, so that they can be sent to another partition."""
    if job.stage in LOCAL_STAGES | TORCH_STAGES:
        return False
    return job.minutes <= _SMALL_MINUTES and sum(map(len, job.inputs.values())) <= _MOST_INPUTS


def _may_join(job: Job, leader: Job, reading_groups: int) -> bool:
    if job.stage in _LEADING_STAGES or not (_is_small(job) and _is_small(leader)):
        return False
    if job.stage == "shard":
        return leader.stage == "merge"
    # What a whole sweep waits for must not be held up, or lost, with one of its values.
    return reading_groups <= 2
