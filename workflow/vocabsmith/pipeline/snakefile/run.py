"""One run, as the submitting process sees it: its plan, and what is done at its start and end."""

import atexit
import gc
import sys
from contextlib import suppress
from pathlib import Path

from snakemake.logging import logger

from vocabsmith.config.root import Config
from vocabsmith.jsonfiles import serialized
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.jobs.messages import Messages
from vocabsmith.pipeline.jobs.workers import Workers
from vocabsmith.pipeline.planning.plan import make_plan
from vocabsmith.pipeline.snakefile.targets import Targets
from vocabsmith.pipeline.snakefile.times import newer_inputs
from vocabsmith.pipeline.snakefile.workarounds import Invocation
from vocabsmith.pipeline.store import write_atomically


class Run:
    """Plans a config when Snakemake builds its DAG."""

    def __init__(self, invocation: Invocation, config: Config, root: Path) -> None:
        # A large DAG is millions of lasting objects, with hardly any cycles to find.
        gc.set_threshold(2_000_000)
        atexit.register(gc.freeze)
        plan = self._plan = make_plan(
            config,
            Path() if root.samefile(".") else root,
            is_on_cluster=invocation.has_cluster,
            has_conda=invocation.has_conda,
        )
        self._invocation, self._messages = invocation, Messages(plan.results)
        self._publications = [result.publication for result in plan.by_name.values()]
        self._workers: Workers | None = None
        self._in_dag: set[str] = set()
        self._newer = newer_inputs(plan.jobs, plan.results)
        self.targets = Targets(plan, invocation)
        current = (job for job in self._publications if job.key in self.targets.current)
        self._others_timestamps = {
            t for j in current for t in self.targets.folder_of(j).timestamps()
        }
        closing = [job for job in plan.jobs.values() if job.marker]
        invocation.force(str(self._marker(job)) for job in self.targets.outdated(closing))
        if invocation.runs_jobs:
            self._claim_results()
        for notice in plan.notices:
            print(notice, file=sys.stderr)

    def job(self, key: str) -> Job:
        """The job with this key, which Snakemake is putting into its DAG."""
        self._in_dag.add(key)
        return self._plan.jobs[key]

    def has_misleading_time(self, key: str, path: str) -> bool:
        """Whether this input of a job must not make it run again. Under -R, any input may."""
        is_spared = key in self.targets.current or (key, path) in self._newer
        return is_spared and not self._invocation.forces_rules

    def started(self) -> None:
        """Mark what is outdated as such, and start the workers."""
        self._messages.start_collecting()
        for job in self.targets.outdated([self._plan.conclusion]):
            self.targets.folder_of(job).withdraw()
        for job in self.targets.outdated(self._publications):
            self.targets.folder_of(job).mark_outdated()
        if not (self._invocation.has_cluster or self._invocation.has_conda):
            self._workers = Workers()
            atexit.register(self._workers.close)

    def ended(self, *, failed: bool) -> None:
        """Set aside each old result that a failure kept from being replaced, and sum up."""
        if self._workers:
            self._workers.close()
        news = []
        for job in (job for job in self._publications if job.key in self._in_dag):
            folder = self.targets.folder_of(job)
            # On a full disk, the note from the start of the run has to do.
            with suppress(OSError):
                if failed and not self._marker(job).exists():
                    news += folder.set_aside()
                # Folders are shared, so they lose Snakemake's timestamps. But that changes their
                # time, and would start the rules of a workflow that has vocabsmith as a module.
                elif not self._invocation.is_module:
                    for timestamp in folder.timestamps() - self._others_timestamps:
                        timestamp.unlink()
        for message in (*self._plan.notices, *news, *self._messages.collected(self._plan.jobs)):
            logger.warning(f"\n{message}", extra={"sums_up": True})

    def _claim_results(self) -> None:
        """Lock the results folder, and leave there what a cluster's jobs need of the plan."""
        plan = self._plan
        # Someone else's workflow may run for days on results that are finished.
        awaited = self._publications if self._invocation.is_module else [plan.conclusion]
        if self.targets.outdated(awaited):
            plan.results.lock(plan.conclusion.key)
        for job in plan.jobs.values() if self._invocation.has_cluster else ():
            write_atomically(plan.results.job_file(job.key), serialized(job))

    def _marker(self, job: Job) -> Path:
        return self._plan.results.root / str(job.marker)
