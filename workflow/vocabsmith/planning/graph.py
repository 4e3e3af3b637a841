"""The jobs of a plan, each keyed by what makes its output."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

from vocabsmith.cache.entry import DamagedEntry, Stored
from vocabsmith.cache.folders import Results, sealed_output
from vocabsmith.cache.job import Job, digest
from vocabsmith.cache.task import build_entry
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.code_versions import code_version
from vocabsmith.planning.resources import LOCAL_STAGES, NEEDS, Needs

Inputs: TypeAlias = Mapping[str, Job | Sequence[Job] | None]
# Jobs expected to take longer than this are worth a submission of their own.
_SMALL_MINUTES = 12
_SPREAD_STAGES = frozenset({"shard", "count"})


class Graph:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.jobs: dict[str, Job] = {}
        self._waves: dict[str, int] = {}
        self._built: dict[str, Stored] = {}

    def add(
        self,
        stage: str,
        title: str,
        settings: Json | None = None,
        inputs: Inputs | None = None,
        *,
        gigabytes: float = 0,
        output: Callable[[str], str] | None = None,
        **details: Any,
    ) -> Job:
        """`details` are further fields of the job; they are no part of its key."""
        lists = {
            role: [given] if isinstance(given, Job) else list(given)
            for role, given in (inputs or {}).items()
            if given
        }
        keys = {role: [job.key for job in jobs] for role, jobs in lists.items()}
        key = digest([stage, code_version(stage), settings, keys])
        if key not in self.jobs:
            threads, memory_mb, minutes = NEEDS.get(stage, Needs()).scaled(gigabytes)
            job = Job(
                stage=stage,
                key=key,
                title=title,
                output=output(key) if output else sealed_output(stage, key),
                settings=settings or {},
                inputs={role: [job.output for job in jobs] for role, jobs in lists.items()},
                threads=threads,
                memory_mb=memory_mb,
                minutes=minutes,
                **details,
            )
            self.jobs[key] = self._grouped(job, [job for jobs in lists.values() for job in jobs])
        return self.jobs[key]

    def build_now(self, job: Job) -> Stored:
        """Run a quick job while planning, unless the store has it."""
        if job.key not in self._built:
            seal = self.results.root / job.output
            with suppress(DamagedEntry):
                (stored := Stored(seal)).path()
                return self._built.setdefault(job.key, stored)
            stage = importlib.import_module(f"vocabsmith.stages.{job.stage}")
            build_entry(job, self.results, stage.run)
            self._built[job.key] = Stored(seal)
        return self._built[job.key]

    def built(self, job: Job) -> Stored | None:
        """The output of a job that was run while planning."""
        return self._built.get(job.key)

    def is_done(self, job: Job) -> bool:
        return (self.results.root / job.output).exists()

    def _grouped(self, job: Job, inputs: list[Job]) -> Job:
        """Small jobs are grouped by wave. Any other job ends a wave, so that no group ever has to
        wait for a job that waits for the group."""
        wave = max((self._waves[source.key] for source in inputs), default=0)
        is_small = job.minutes <= _SMALL_MINUTES and job.stage not in _SPREAD_STAGES | LOCAL_STAGES
        # The merges of a large corpus are many, and are worth spreading too.
        is_small = is_small and job.group is None and not job.context.get("is_one_of_many")
        self._waves[job.key] = wave if is_small else wave + 1
        return replace(job, group=f"small{wave}") if is_small else job
