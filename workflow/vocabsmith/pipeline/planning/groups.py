"""Which jobs go to a cluster as one submission.

A group is one entry's small jobs, or one merge with the counts and shards that it adds up. So its
size depends neither on the corpus nor on the length of a sweep.
"""

from collections.abc import Collection
from dataclasses import replace

from vocabsmith.pipeline.job import LARGE_GIGABYTES, Job

# Whenever one input of a group is finished, Snakemake looks at all of them again.
_MOST_INPUTS = 100
_TEXT_RULES = {
    "download_file",
    "stream_dataset",
    "read_files",
    "find_copies",
    "drop_copies",
    "hold_out_passages",
    "count_words",
    "merge_counts",
}
_LEADING_RULES = {"merge_counts", "write_report"}


def grouped(jobs: dict[str, Job], built: Collection[str]) -> dict[str, Job]:
    """Give each small job the group in which it goes to a cluster.

    `jobs` lists inputs before their readers. The keys in `built` were run while planning.

    A group is led by its last job. A job can join only the earliest of the groups that read it, so
    every group waits for earlier ones alone, and there is never a cycle.
    """
    order = _text_first(jobs, built)
    readers: dict[str, set[int]] = {key: set() for key in jobs}
    result = dict(jobs)
    for position, job in reversed(list(enumerate(order))):
        leaders = readers[job.key]
        joins = bool(leaders) and _may_join(job, order[min(leaders)], len(leaders))
        leader = min(leaders) if joins else position
        for key in job.upstream_keys:
            readers[key].add(leader)
        if _is_small(job):
            kind = "text" if order[leader].rule in _TEXT_RULES else "steps"
            result[job.key] = replace(job, group=f"{kind}-{order[leader].key[:8]}")
    return result


def _text_first(jobs: dict[str, Job], built: Collection[str]) -> list[Job]:
    """Order the jobs with counting first, so that a shard joins the group of its count."""
    ready = set(built)
    early, late = [], []
    for job in jobs.values():
        if job.rule in _TEXT_RULES and ready >= job.upstream_keys:
            ready.add(job.key)
            early.append(job)
        elif job.key not in built and not job.marker and job.rule != "write_index":
            late.append(job)
    return early + late


def _is_small(job: Job) -> bool:
    """Whether a job may be grouped. A heavy one stays alone, to go to another partition."""
    if job.is_local or job.is_heavy:
        return False
    return job.gigabytes < LARGE_GIGABYTES and sum(map(len, job.inputs.values())) <= _MOST_INPUTS


def _may_join(job: Job, leader: Job, reading_groups: int) -> bool:
    if job.rule in _LEADING_RULES or not (_is_small(job) and _is_small(leader)):
        return False
    if job.rule == "read_files":
        return leader.rule == "merge_counts"
    # What a whole sweep waits for must not be held up, or lost, with one of its values.
    return reading_groups <= 2
