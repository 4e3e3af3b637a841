"""Everything that works against Snakemake or a library, each with the reason that it must."""

import atexit
import gc
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from typing import Any, NoReturn

_LISTING_OPTIONS = {"--lint", "--list-rules", "--list", "-l", "--list-target-rules", "--lt"}
_DRAWING_OPTIONS = {"--dag", "--rulegraph", "--filegraph", "--d3dag", "--summary", "-S", "--report"}


def is_listing_rules() -> bool:
    """Snakemake reads the Snakefile before it says what for, so only the command line tells."""
    return _has_option(_LISTING_OPTIONS)


def is_describing_jobs() -> bool:
    return _has_option(_DRAWING_OPTIONS) and not _has_option({"--report-after-run"})


def is_deleting_outputs() -> bool:
    return _has_option({"--delete-all-output"})


def _has_option(options: set[str]) -> bool:
    return any(argument.partition("=")[0] in options for argument in sys.argv[1:])


def redact_command_line(redacted: Callable[[str], str]) -> None:
    """Snakemake copies `sys.argv` into its log file, and --config may hold a URL's password."""
    url = re.compile(r"""https?://[^\s"']+""", re.IGNORECASE)
    sys.argv[:] = [url.sub(lambda found: redacted(found[0]), argument) for argument in sys.argv]


def put_times_in_order(
    jobs: Iterable[tuple[str, list[str], set[str]]], latest: Mapping[str, int]
) -> None:
    """Backdate each output that is newer than something made from it.

    A path is the hash of what made it, so its time means nothing, but Snakemake would rerun jobs
    after the cache was copied. `ancient` is no way out: below a forced or interrupted job,
    Snakemake then overlooks missing outputs, and reports success without making them.

    `jobs` has each job's key, its outputs and the keys of the jobs that it reads, readers first.
    `latest` has, by key, times that some outputs must not pass.
    """
    now, limits = time.time_ns(), dict(latest)
    for key, outputs, inputs in jobs:
        limit = limits.get(key, now)
        for output in outputs:
            with suppress(OSError):
                stamp = f"{output}/.snakemake_timestamp"
                watched = stamp if os.path.exists(stamp) else output  # noqa: PTH110 (Path is slow)
                if (modified := os.stat(watched).st_mtime_ns) > limit:  # noqa: PTH116
                    os.utime(watched, ns=(limit, limit))
                limit = min(limit, modified)
        for source in inputs:
            limits[source] = min(limits.get(source, now), limit)


def never_deleted(path: str) -> Any:
    """Mark an output as a stand-in for something published, which the user may have added to."""
    from snakemake.io import flag

    return flag(path, "published")


def spare_published_outputs() -> None:
    """Snakemake has no flag for an output that it does not own. It would delete one after a
    failure or for --delete-all-output, and so refuses one job's output inside another's folder."""
    from snakemake.dag import DAG
    from snakemake.io import _IOFile, is_flagged

    remove, check = _IOFile.remove, DAG.check_directory_outputs

    async def remove_unless_published(file: Any, *arguments: Any, **options: Any) -> None:
        if not is_flagged(file, "published"):
            await remove(file, *arguments, **options)

    def check_the_others(dag: Any) -> None:
        jobs = [
            j
            for j in dag.jobs
            if not (j.is_norun and any(is_flagged(f, "published") for f in j.output))
        ]
        check(SimpleNamespace(jobs=jobs))

    _IOFile.remove, DAG.check_directory_outputs = remove_unless_published, check_the_others


def console_handler(workflow: Any) -> Any:
    """The handler that prints Snakemake's log, for a filter. A logger plugin would have to be
    installed before the Snakefile can say how to install it, and be named on each command line."""
    handlers = workflow.logger_manager.logger.handlers
    return next((handler for handler in handlers if handler.name == "DefaultStreamHandler"), None)


def collect_garbage_rarely() -> None:
    """A large DAG or a job is millions of lasting objects, with hardly any cycles to find."""
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)


def hide_torch_and_pandas() -> None:
    """transformers imports torch if it can, pyarrow pandas, and numba SciPy's linear algebra. That
    takes longer than most whole jobs, and none of them has a setting against it."""

    class Refusal:
        """pyarrow takes only an ImportError for an answer, and transformers looks for a spec."""

        def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
            return ModuleSpec(name, self) if name == "pandas" else None  # type: ignore[arg-type]

        def create_module(self, spec: ModuleSpec) -> None:
            raise ImportError(spec.name)

        exec_module = create_module

    for name in ("torch", "scipy"):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    sys.meta_path.insert(0, Refusal())


def gguf_reader(path: os.PathLike[str]) -> Any:
    """The library keeps two slices of its memory map for each token. Slices of a plain array take
    a third of the time and half the memory."""
    import numpy as np
    from gguf import GGUFReader

    class Reader(GGUFReader):
        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value.view(np.ndarray) if name == "data" else value)

    return Reader(path)


def exit_at_once(status: int) -> NoReturn:
    """Freeing a job's objects one by one takes long, and `datasets`' threads can hang at exit."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
