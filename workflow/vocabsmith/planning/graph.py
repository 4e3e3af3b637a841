"""The jobs of a plan, each keyed by what makes its output."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from vocabsmith.cache.entry import DamagedEntry, Stored
from vocabsmith.cache.folders import Results, sealed_output
from vocabsmith.cache.job import Job, digest
from vocabsmith.cache.task import build_entry
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.code_versions import code_version
from vocabsmith.planning.groups import grouped
from vocabsmith.planning.resources import NEEDS, Needs

Inputs: TypeAlias = Mapping[str, Job | Sequence[Job] | None]


class Graph:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.jobs: dict[str, Job] = {}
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
            self.jobs[key] = Job(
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

    def grouped_jobs(self) -> dict[str, Job]:
        """Groups can be formed only when every job is known."""
        return grouped(self.jobs, self._built)
