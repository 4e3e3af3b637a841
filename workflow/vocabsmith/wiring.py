"""What the Snakefile and the rules call.

The submitting process plans. A spawned job parses the Snakefile again, and only reads.
"""

import gc
import inspect
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vocabsmith.cache.folders import PUBLISHED, STORE, Results, sealed_output, write_atomically
from vocabsmith.cache.job import KEY_LENGTH, Job
from vocabsmith.cache.publishing import drop_markers, mark_outdated, set_aside
from vocabsmith.corpus.downloads import redacted
from vocabsmith.errors import VocabsmithError, explain_os_error
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.messages import collected, start_collecting

if TYPE_CHECKING:
    from vocabsmith.planning.plan import Plan

_KEY = f"{{key,[0-9a-f]{{{KEY_LENGTH}}}}}"
_URL = re.compile(r"""https?://[^\s"']+""", re.IGNORECASE)


class Wiring:
    def __init__(self, workflow: Any, config: Json, demo_root: str | None = None) -> None:
        """With the demo, relative paths start at `demo_root`, wherever the run is."""
        self._results = Results(Path(str(config.get("results") or "results")))
        self._job: Callable[[str], Job] = cache(self._results.read_job)
        self._plan: Plan | None = None
        target = self._results.state / "target"
        _hide_secrets_in_arguments()
        if workflow.is_main_process:
            # A large DAG is millions of lasting objects; looking them over often wastes time.
            gc.set_threshold(100_000)
            self._plan = _plan_or_exit(workflow, config, demo_root)
            self._job = self._plan.jobs.__getitem__
            write_atomically(target, self._plan.conclusion.output)
        self.target = str(self._results.root / target.read_text())
        """The file that stands for the whole run."""
        self._wire_jobs(is_on_cluster=bool(workflow.nodes))

    def _wire_jobs(self, *, is_on_cluster: bool) -> None:
        """The functions that Snakemake calls for each job."""
        root, job = str(self._results.root), self._job
        # -P keeps the working directory's own modules from shadowing libraries.
        runner = shlex.join([sys.executable, "-P", "-m", "vocabsmith.stages", root])

        def inputs(wildcards: Any) -> list[str]:
            outputs = (output for role in job(wildcards.key).inputs.values() for output in role)
            return [f"{root}/{output}" for output in dict.fromkeys(outputs)]

        def doubling(amount: Callable[[Job], int]) -> Callable[..., int]:
            return lambda wildcards, attempt: amount(job(wildcards.key)) << (attempt - 1)

        self.inputs = _signed(inputs)
        self.threads = _signed(lambda wildcards: job(wildcards.key).threads)
        self.memory = _signed(doubling(lambda job: job.memory_mb))
        self.runtime = _signed(doubling(lambda job: job.minutes))
        # A local dry run would take its time to check groups that are never used.
        self.group = _signed(lambda wildcards: job(wildcards.key).group) if is_on_cluster else None
        # Snakemake reruns nothing when a parameter that asks for `threads` changes.
        self.title = _signed(lambda wildcards, threads: job(wildcards.key).title)
        self.command = _signed(
            lambda wildcards, threads: f"{runner} {wildcards.key} --threads {threads}"
        )

    def stored(self, stage: str) -> str:
        return f"{self._results.root}/{sealed_output(stage, _KEY)}"

    def stored_page(self, stage: str, name: str) -> str:
        return f"{self._results.root}/{STORE}/{stage}/{_KEY}/{name}"

    def published(self, folder: str = "") -> str:
        return f"{self._results.root}/{folder}{PUBLISHED}{_KEY}"

    def log(self, name: str) -> str:
        return f"{self._results.logs}/{name}/{{key}}.log"

    def labels(self, wildcards: Any) -> dict[str, str]:
        return {"result": self._job(wildcards.key).settings.get("name", "all")}

    def started(self) -> None:
        start_collecting(self._results)
        # A run of someone else's rules, or up to one of ours, does not conclude again.
        if not Path(self.target).exists():
            drop_markers(self._results.root)
            (self._results.root / "index.html").unlink(missing_ok=True)
        for folder in self._unpublished():
            mark_outdated(folder)

    def ended(self, *, failed: bool = False) -> None:
        for folder in self._unpublished() if failed else ():
            # On a full disk, the note from the start of the run has to do.
            with suppress(OSError):
                set_aside(self._results, folder)
        notices, jobs = (self._plan.notices, self._plan.jobs) if self._plan else ([], {})
        for message in (*notices, *collected(self._results, jobs)):
            print(f"\n{message}", file=sys.stderr, flush=True)

    def _unpublished(self) -> list[Path]:
        jobs = self._plan.publications if self._plan else []
        markers = (self._results.root / job.output for job in jobs)
        return [marker.parent for marker in markers if not marker.exists()]


def _signed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Snakemake works out a function's signature for every call, unless it is stored."""
    function.__dict__["__signature__"] = inspect.signature(function)
    return function


def _hide_secrets_in_arguments() -> None:
    """Snakemake logs its command line, where --config may hold a URL with a password."""
    sys.argv[:] = [_URL.sub(lambda url: redacted(url[0]), argument) for argument in sys.argv]


def _refuse_prefix(workflow: Any, results: Path) -> None:
    path = f"{results}/{STORE}/"
    if workflow.modifier.modify_path(path) != path:
        raise VocabsmithError(
            "vocabsmith's jobs write to the folder named by its `results` setting, so a module's "
            "`prefix` or `replace_prefix`, or a default storage provider, cannot move them. Remove "
            "that, and set `results` in vocabsmith's config."
        )


def _plan_or_exit(workflow: Any, config: Json, demo_root: str | None) -> "Plan":
    from vocabsmith.config.root import Config
    from vocabsmith.config.validation import validate
    from vocabsmith.planning.file_times import put_times_in_order
    from vocabsmith.planning.plan import make_plan
    from vocabsmith.reading.config_files import read_config

    root = Path(demo_root or ".")
    try:
        # Snakemake has read these already, but lets a repeated key pass.
        is_own = workflow.modifier.is_main_snakefile()
        for file in (is_own and workflow.overwrite_configfiles) or ():
            if not re.search(rb"__use_yte__", Path(file).read_bytes()):
                read_config(Path(file))
        settings = validate(Config, config)
        _refuse_prefix(workflow, Path(settings.results))
        plan = make_plan(settings, Path() if root.samefile(".") else root)
        plan.write()
        put_times_in_order(plan)
    except (VocabsmithError, OSError) as error:
        message = explain_os_error(error, Path.cwd()) if isinstance(error, OSError) else error
        print(f"\nError: {message}", file=sys.stderr)
        raise SystemExit(1) from None
    for notice in plan.notices:
        print(notice, file=sys.stderr)
    return plan
