"""What the Snakefile and the rules call.

The submitting process plans. A job on a cluster parses the Snakefile again, and only reads.
"""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vocabsmith import workarounds
from vocabsmith.corpus.downloads import redacted
from vocabsmith.errors import VocabsmithError, explain_os_error
from vocabsmith.jsonfiles import Json, read_record, serialized
from vocabsmith.pipeline.job import LARGE_GIGABYTES, Job
from vocabsmith.pipeline.publishing import MARKER
from vocabsmith.pipeline.store import KEY, STATE, STORE, Results

if TYPE_CHECKING:
    from vocabsmith.pipeline.run import Run

_KEY = f"{{key,{KEY}}}"
# A smaller model is no faster.
_SMALL_MODEL_GB = 0.05


class Launch(NamedTuple):
    title: str
    request: str
    """The job's settings, inputs and outputs, as JSON."""


class Wiring:
    def __init__(self, workflow: Any, config: Json, demo_root: str | None = None) -> None:
        """With the demo, relative paths start at `demo_root`, wherever the run is."""
        results = Results(Path(str(config.get("results") or "results")))
        self._prefix = f"{results.root}/".removeprefix("./")
        self._job: Callable[[str], Job] = cache(lambda key: read_record(results.job_file(key), Job))
        self._workflow = workflow
        self._run: Run | None = None
        # -P keeps the working directory's own modules from shadowing libraries.
        runner = [sys.executable, "-P", "-m", "vocabsmith.pipeline.jobs"]
        self.command = shlex.join(runner) + " {log:q} <<< {params.job.request:q}"
        self._root = results.root
        workarounds.redact_command_line(redacted)
        self.target = f"{self._prefix}{MARKER}{'0' * 20}"
        """The file that stands for the whole run."""
        if not workflow.is_main_process:
            self.target = (results.state / "target").read_text()
        elif not workarounds.is_listing_rules():
            workarounds.collect_garbage_rarely()
            from vocabsmith.pipeline import run

            with _exiting_on_bad_input():
                self._run = run.Run(workflow, config, Path(demo_root or "."))
            self._job, self.target = self._run.plan.jobs.__getitem__, self._run.target
        if workflow.nodes:
            # Snakemake reads --local-cores but limits nothing by it. Local rules each ask for one.
            cores = workflow.resource_settings.local_cores or os.cpu_count()
            workflow.register_resource("local_cores", cores)
        # A local dry run would take its time to check groups that are never used.
        self.group = (lambda wildcards: self._job(wildcards.key).group) if workflow.nodes else None
        """Small jobs go to a cluster together."""

    def upstream(self, name: str) -> Callable[[Any], list[str]]:
        """The paths that the plan gives a job under this name. There may be none."""
        return lambda wildcards: [
            self._prefix + path for path in self._job(wildcards.key).inputs.get(name, ())
        ]

    def stored(self, rule: str, name: str) -> str:
        return f"{self._prefix}{STORE}/{rule}/{_KEY}/{name}"

    def marker(self, prefix: str) -> str:
        return f"{self._prefix}{prefix}{_KEY}"

    def log(self, rule: str) -> str:
        return f"{self._prefix}.logs/{rule}/{{key}}.log"

    def scaled(
        self, least: int, *, per_gb: float = 0, per_million_tokens: float = 0
    ) -> Callable[[Any, int], int]:
        """An amount that grows with the job's input, and doubles with each retry.
        `per_million_tokens` is for a model of one gigabyte."""

        def amount(wildcards: Any, attempt: int) -> int:
            job = self._job(wildcards.key)
            reading = per_million_tokens * job.tokens / 1e6 * max(job.gigabytes, _SMALL_MODEL_GB)
            return (least + ceil(per_gb * job.gigabytes + reading)) << (attempt - 1)

        return amount

    def threads(self, small: int, *, large: int) -> Callable[[Any], int]:
        return lambda wildcards: (
            small if self._job(wildcards.key).gigabytes < LARGE_GIGABYTES else large
        )

    def job(self, wildcards: Any, input: Any, output: Any) -> Launch:
        job, named = self._job(wildcards.key), (*input.items(), *output.items())
        files = {name: [one] if isinstance(one, str) else list(one) for name, one in named}
        return Launch(job.title, serialized({"results": self._root, "job": job, "files": files}))

    def labels(self, wildcards: Any) -> dict[str, str]:
        return {"result": self._job(wildcards.key).settings.get("name", "all")}

    def published(self) -> Any:
        """Any path that a result publishes, any folder above one, and anything inside one."""
        places = sorted(self._run.places) if self._run else ["index.html"]
        above = {str(parent) for place in places for parent in Path(place).parents[:-1]}
        options = [*map(re.escape, sorted(above)), *(f"{re.escape(p)}(?:/.+)?" for p in places)]
        return workarounds.never_deleted(f"{self._prefix}{{path,(?:{'|'.join(options)})}}")

    def verdict(self, *, folder: bool) -> Callable[[Any], str]:
        """The marker that exists once the result with this path is published and has passed."""

        def marker(wildcards: Any) -> str:
            assert self._run is not None, "only the submitting process knows what is published"
            path = self._prefix + wildcards.path
            is_theirs = any(r.is_producer(path) for r in self._workflow.rules if not r.norun)
            if is_theirs or self._run.is_folder(wildcards.path) != folder:
                # Snakemake passes over a rule whose input nothing makes.
                return f"{self._prefix}{STATE}/not-for-this-rule"
            return f"{self._prefix}{self._run.verdict(wildcards.path).marker}"

        return marker

    def request(self, wildcards: Any) -> str:
        assert self._run is not None, "only the submitting process knows what is published"
        return str(self._run.request(self._run.verdict(wildcards.get("path", "index.html"))))

    def started(self) -> None:
        if self._run:
            self._run.started()

    def ended(self, *, failed: bool = False) -> None:
        if self._run:
            self._run.ended(failed=failed)


@contextmanager
def _exiting_on_bad_input() -> Iterator[None]:
    try:
        yield
    except (VocabsmithError, OSError) as error:
        message = explain_os_error(error, Path.cwd()) if isinstance(error, OSError) else error
        print(f"\nError: {message}", file=sys.stderr)
        raise SystemExit(1) from None
