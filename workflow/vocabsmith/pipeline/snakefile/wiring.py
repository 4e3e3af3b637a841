"""What the Snakefile and the rules call: the plan, in the terms of Snakemake's directives.

Reading the Snakefile only validates the config. The plan is made when the DAG first asks for it.
"""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from snakemake.io import ancient
from snakemake.logging import logger

from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.corpus.downloads import redacted
from vocabsmith.errors import VocabsmithError, explain_os_error
from vocabsmith.jsonfiles import Json, read_record, serialized
from vocabsmith.pipeline.job import LARGE_GIGABYTES, Job
from vocabsmith.pipeline.publishing import INDEX_FILES
from vocabsmith.pipeline.snakefile.workarounds import Invocation
from vocabsmith.pipeline.store import KEY, STATE, STORE, Results
from vocabsmith.reading.config_files import read_config

if TYPE_CHECKING:
    from vocabsmith.pipeline.snakefile.run import Run

_KEY = f"{{key,{KEY}}}"
# A smaller model is no faster.
_SMALL_MODEL_GB = 0.05
_JOBS = Path(__file__).parents[1] / "jobs"


class Launch(NamedTuple):
    """What a rule's `message` and `shell` need to start a job."""

    title: str
    program: list[str]
    request: str
    """The job's settings, inputs and outputs, as JSON."""


class Wiring:
    """The object that the rules know as `plan`."""

    command = "exec {params.job.program:q} {log:q} <<< {params.job.request:q}"
    """The shell command of every rule. Without `exec`, a kill would print all of it."""

    def __init__(self, workflow: Any, config: Json, demo_root: str | None = None) -> None:
        """Validate the config. With the demo, relative paths start at `demo_root`."""
        invocation = self._invocation = Invocation.of(workflow)
        self._root = Path(demo_root or ".")
        self._results = Results(Path(str(config.get("results") or "results")))
        self._prefix = f"{self._results.root}/".removeprefix("./")
        self._config = None if invocation.is_cluster_job else _validated(config, invocation)
        self._benchmarked: set[str] = set()
        self._saved_job = cache(lambda key: read_record(self._results.job_file(key), Job))
        logger.addFilter(_redact_command)
        logger.addFilter(_is_news)
        if invocation.has_cluster:
            invocation.limit_local_rules()
        # A local dry run would take its time to check groups that are never used.
        self.group = (lambda w: self._job(w).group) if invocation.has_cluster else None
        """The group in which a small job goes to a cluster."""

    def everything(self, wildcards: Any) -> list[str]:
        """The paths of all that the config publishes."""
        return [self._prefix + path for path in self._run.targets.everything()]

    def upstream(self, name: str) -> Callable[[Any], list[str]]:
        """The paths that the plan gives a job under this name. There may be none."""

        def paths(wildcards: Any) -> list[str]:
            job = self._job(wildcards)
            return [self._input(job.key, path) for path in job.inputs.get(name, ())]

        return paths

    def stored(self, rule: str, name: str) -> str:
        """The pattern of an output in the store."""
        return f"{self._prefix}{STORE}/{rule}/{_KEY}/{name}"

    def marker(self, prefix: str) -> str:
        """The pattern of an empty file that says that a job outside the store is done."""
        return f"{self._prefix}{prefix}{_KEY}"

    def log(self, rule: str) -> str:
        return f"{self._prefix}.logs/{rule}/{{key}}.log"

    def benchmark(self, rule: str) -> str:
        """The pattern of a rule's benchmark. Its jobs get a process of their own, to measure."""
        self._benchmarked.add(rule)
        return str(self._results.benchmark(rule, "{key}"))

    def scaled(
        self, least: int, *, per_gb: float = 0, per_million_tokens: float = 0
    ) -> Callable[[Any, int], int]:
        """An amount that grows with the job's input, and doubles with each retry.

        `per_million_tokens` is for a model of one gigabyte.
        """

        def amount(wildcards: Any, attempt: int) -> int:
            job = self._job(wildcards)
            reading = per_million_tokens * job.tokens / 1e6 * max(job.gigabytes, _SMALL_MODEL_GB)
            return (least + ceil(per_gb * job.gigabytes + reading)) << (attempt - 1)

        return amount

    def threads(self, small: int, *, large: int) -> Callable[[Any], int]:
        """One of two numbers of threads, by the size of the job's input."""
        return lambda w: small if self._job(w).gigabytes < LARGE_GIGABYTES else large

    def job(self, wildcards: Any, input: Any, output: Any, threads: int) -> Launch:
        """The parameter that has all that a job needs."""
        job, named = self._job(wildcards), (*input.items(), *output.items())
        # A library's threads are settled when it is first used, and a worker has one. On macOS,
        # looking up a host can crash a forked process.
        is_alone = threads > 1 or job.is_heavy or job.downloads or job.rule in self._benchmarked
        request = {
            "results": self._results.root,
            "is_alone": is_alone,
            "job": replace(job, inputs={name: [] for name in job.inputs}),
            "files": {name: [one] if isinstance(one, str) else list(one) for name, one in named},
        }
        # -P keeps the working directory's own modules from shadowing libraries.
        program = [sys.executable, "-P", "-m", "vocabsmith.pipeline.jobs"]
        if self._invocation.has_conda:
            program = ["python", "-P", str(_JOBS / "in_environment.py")]
        return Launch(job.title, program, serialized(request))

    def labels(self, wildcards: Any) -> dict[str, str]:
        """What Snakemake's own report calls a page."""
        return {"result": self._job(wildcards).settings.get("name", "all")}

    def published(self, inside: str | None = None) -> str:
        """The pattern of a published path, or of the file of this name `inside` one."""
        names = self._config.entries if self._config else ()
        options = [*map(re.escape, INDEX_FILES), *(f"{re.escape(name)}(?:/.+)?" for name in names)]
        pattern = f"{self._prefix}{{path,(?:{'|'.join(options)})}}"
        return f"{pattern}/{inside}" if inside else pattern

    def verdict(self, kind: str) -> Callable[[Any], Any]:
        """The marker that exists once a path of this kind is published and has passed."""

        def marker(wildcards: Any) -> Any:
            with _exiting_on_bad_input():
                verdict = self._run.targets.verdict(wildcards.path, kind)
            if verdict is None:
                # Snakemake passes over a rule whose input nothing makes.
                return f"{self._prefix}{STATE}/not-published-by-vocabsmith"
            return self._input(verdict.key, str(verdict.marker))

        return marker

    def started(self) -> None:
        if self._is_planned:
            self._run.started()

    def ended(self, *, failed: bool = False) -> None:
        if self._is_planned:
            self._run.ended(failed=failed)

    @property
    def _is_planned(self) -> bool:
        """Whether there is a plan. Another workflow's targets may need none."""
        return "_run" in vars(self)

    @cached_property
    def _run(self) -> "Run":
        from vocabsmith.pipeline.snakefile.run import Run

        assert self._config is not None, "only the submitting process plans"
        with _exiting_on_bad_input():
            return Run(self._invocation, self._config, self._root)

    def _job(self, wildcards: Any) -> Job:
        job: Job = self._run.job(wildcards.key) if self._config else self._saved_job(wildcards.key)
        return job

    def _input(self, reader: str, path: str) -> Any:
        is_ancient = self._config and self._run.has_misleading_time(reader, path)
        return ancient(self._prefix + path) if is_ancient else self._prefix + path


def _validated(config: Json, invocation: Invocation) -> Config:
    with _exiting_on_bad_input():
        # Snakemake has read these already, but lets a repeated key pass.
        for file in map(Path, [] if invocation.is_module else invocation.config_files):
            if b"__use_yte__" not in file.read_bytes():
                read_config(file)
        settings = validate(Config, config)
        if invocation.moves(f"{settings.results}/{STORE}/"):
            raise VocabsmithError(
                "vocabsmith's jobs write to the folder named by its `results` setting, so a "
                "module's `prefix` or `replace_prefix`, or a default storage provider, cannot move "
                "them. Remove that, and set `results` in vocabsmith's config."
            )
        return settings


def _redact_command(record: logging.LogRecord) -> bool:
    """Keep a URL's password in --config out of Snakemake's log, which quotes the command line."""
    if command := getattr(record, "cmd", None):
        record.cmd = re.sub(r"""\w+://[^\s"']+""", lambda url: redacted(url[0]), command)
    return True


def _is_news(record: logging.LogRecord) -> bool:
    """Drop the warning that a published path appeared before the rule that stands for it."""
    return not re.match(r"Warning: .* of rule \w*published_\w+ were not present", str(record.msg))


@contextmanager
def _exiting_on_bad_input() -> Iterator[None]:
    """End the run with one message. Snakemake would wrap any other exception in a traceback."""
    try:
        yield
    except (VocabsmithError, OSError) as error:
        message = explain_os_error(error, Path.cwd()) if isinstance(error, OSError) else error
        print(f"\nError: {message}", file=sys.stderr)
        raise SystemExit(1) from None
