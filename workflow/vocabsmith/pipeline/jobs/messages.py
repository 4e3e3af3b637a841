"""What jobs have to tell the user. It is shown when the run ends, wherever they ran."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.store import CHECKSUMS, KEY, Results, write_atomically

_VARIABLE = "VOCABSMITH_MESSAGES"


class Messages:
    """One file for each job that has a note or has failed."""

    def __init__(self, results: Results) -> None:
        self._results, self._folder = results, results.state / "messages"

    @classmethod
    def beside(cls, log: Path) -> "Messages | None":
        """Those of the run that a job's log belongs to. None if the log is not vocabsmith's."""
        return next((cls(r) for r in map(Results, log.parents) if r.logs in log.parents), None)

    def start_collecting(self) -> None:
        """Forget the last run's messages, and tell this run's jobs that theirs will be shown."""
        shutil.rmtree(self._folder, ignore_errors=True)
        os.environ[_VARIABLE] = "collected"

    def leave(self, key: str, message: str, *, is_failure: bool = False) -> None:
        """Keep a job's message for the end of the run, or print it if none is sure to collect it.

        Someone else's workflow may have no handlers, and some executors drop the environment.
        """
        with suppress(OSError):
            write_atomically(self._folder / f"{key}.{'failure' if is_failure else 'note'}", message)
            if _VARIABLE in os.environ:
                return
        print(message, flush=True)

    def has_failure(self, text: str) -> bool:
        """Whether a job whose key is in this text has said why it failed."""
        return any((self._folder / f"{key}.failure").exists() for key in re.findall(KEY, text))

    def collected(self, jobs: Mapping[str, Job]) -> list[str]:
        """The messages in the order of the plan, without the failures that a retry made good."""
        files = {file.name: file for file in self._folder.glob("*")}

        def is_done(job: Job) -> bool:
            if job.marker:
                return (self._results.root / job.marker).exists()
            return any(f.name != CHECKSUMS for f in (self._results.root / job.folder).glob("*"))

        holding = [
            (job, files[name].read_bytes().decode())
            for key, job in jobs.items()
            for name in (f"{key}.note", f"{key}.failure")
            if name in files and (name.endswith(".note") or not is_done(job))
        ]
        # The summary of the whole run has that of each result.
        if any(job.rule == "conclude" for job, _ in holding):
            holding = [(job, text) for job, text in holding if job.rule != "require_pass"]
        return list(dict.fromkeys(text for _, text in holding))
