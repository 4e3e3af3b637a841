"""What jobs have to tell the user. It is shown when the run ends, wherever they ran."""

import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress

from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.store import CHECKSUMS, Results, write_atomically

_COLLECTED, _DISPLAYED = "collected", "displayed"
_VARIABLE = "VOCABSMITH_MESSAGES"


def is_displayed() -> bool:
    """Whether the run that started this job has the console to itself."""
    return os.environ.get(_VARIABLE) == _DISPLAYED


class Messages:
    def __init__(self, results: Results) -> None:
        self._results, self._folder = results, results.state / "messages"

    def start_collecting(self, *, displayed: bool) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        os.environ[_VARIABLE] = _DISPLAYED if displayed else _COLLECTED

    def leave(self, key: str, message: str, *, is_failure: bool = False) -> None:
        """A message is printed at once unless it is sure to be collected: someone else's workflow
        may have no hooks, and some executors do not pass the environment on."""
        with suppress(OSError):
            write_atomically(self._folder / f"{key}.{'failure' if is_failure else 'note'}", message)
            if _VARIABLE in os.environ:
                return
        print(message, flush=True, file=sys.stdout if is_displayed() else sys.stderr)

    def has_failure(self, key: str) -> bool:
        return (self._folder / f"{key}.failure").exists()

    def collected(self, jobs: Mapping[str, Job]) -> list[str]:
        """In the order of the plan, without the failures that a retry made good."""
        files = {file.name: file for file in self._folder.glob("*")}

        def is_done(job: Job) -> bool:
            if job.marker:
                return (self._results.root / job.marker).exists()
            return any(f.name != CHECKSUMS for f in (self._results.root / job.folder).glob("*"))

        holding = [
            files[name]
            for key, job in jobs.items()
            for name in (f"{key}.note", f"{key}.failure")
            if name in files and (name.endswith(".note") or not is_done(job))
        ]
        return list(dict.fromkeys(file.read_bytes().decode() for file in holding))
