"""A short console: one progress display in place of Snakemake's lines for every job.

The default profile names this plugin. Snakemake's log file keeps every line. Snakemake imports all
plugins for any workflow, so this one imports vocabsmith only once one of its jobs runs.
"""

import logging
import re
import shutil
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from tqdm import tqdm

if TYPE_CHECKING:
    from vocabsmith.pipeline.jobs.messages import Messages

_BEFORE_THE_JOBS = {"workflow_started", "resources_info", "run_info"}
_NO_NEWS = re.compile("CalledProcessError|Look above for error|Conda environments: ignored")
_KILLED = "was interrupted or killed. If that was not you, it may need more memory."
_SHOWN_JOBS = 8
_SECONDS_BETWEEN_FRAMES, _SECONDS_BETWEEN_LINES = 0.2, 30


@dataclass(frozen=True)
class _RunningJob:
    title: str
    log: Path | None
    started: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        """Its title and its age, and the progress bar that it last wrote to its log."""
        line = f"  {self.title}, {tqdm.format_interval(time.monotonic() - self.started)}"
        with suppress(OSError), (self.log or Path()).open("rb") as log:
            log.seek(max(log.seek(0, 2) - 400, 0))
            line += "  " + re.split("[\r\n]", log.read().decode(errors="replace"))[-1]
        return line.rstrip()


class _Progress:
    """Shows the jobs that run: redrawn in a terminal, and as a few lines now and then elsewhere."""

    def __init__(self, total: int) -> None:
        self.running: dict[int, _RunningJob] = {}
        self.done, self._total = 0, total
        self._started, self._ended = time.monotonic(), threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._ended.set()
        self._thread.join()

    def _lines(self) -> list[str]:
        elapsed = tqdm.format_interval(time.monotonic() - self._started)
        jobs = [job for job in list(self.running.values()) if job.log]
        lines = [f"{self.done:,} of {self._total:,} jobs done in {elapsed}"]
        lines += map(str, jobs[:_SHOWN_JOBS])
        return lines + [f"  and {len(jobs) - _SHOWN_JOBS:,} more"] * (len(jobs) > _SHOWN_JOBS)

    def _show(self) -> None:
        if not sys.stderr.isatty():
            while not self._ended.wait(_SECONDS_BETWEEN_LINES):
                print("\n".join(self._lines()), file=sys.stderr, flush=True)
            return
        rows: list[tqdm[Any]] = []
        while not self._ended.wait(_SECONDS_BETWEEN_FRAMES):
            lines = self._lines()
            while len(rows) < len(lines):
                columns, height = shutil.get_terminal_size()
                rows.append(tqdm(bar_format="{desc}", leave=False, ncols=columns - 1, nrows=height))
            for number, row in enumerate(rows):
                row.set_description_str(lines[number] if number < len(lines) else " ")
        for row in reversed(rows):
            row.close()


class LogHandler(LogHandlerBase):
    """Receives all that Snakemake logs. While jobs run, it prints only warnings and failures."""

    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._total = 0
        self._progress: _Progress | None = None
        self._messages: Messages | None = None

    @property
    def writes_to_stream(self) -> bool:
        """Whether this is the console. If the user has chosen what to see, Snakemake's own is."""
        shown = self.common_settings
        is_chosen = shown.dryrun or shown.verbose or shown.printshellcmds or shown.debug_dag
        return not (is_chosen or set(map(str, shown.quiet or ())) - {"reason"})

    def emit(self, record: logging.LogRecord) -> None:
        if not self.writes_to_stream:
            return
        event, facts = str(getattr(record, "event", "")), vars(record)
        self._follow(event, facts)
        is_routine = event in _BEFORE_THE_JOBS or (
            self._progress and record.levelno <= logging.INFO
        )
        if not (is_routine or _NO_NEWS.search(record.msg) or self._is_explained(record)):
            self._print(self.format(record))

    def close(self) -> None:
        if self._progress:
            self._progress.close()
            self._progress = None

    def _follow(self, event: str, facts: dict[str, Any]) -> None:
        """Keep track of the jobs."""
        if facts.get("sums_up"):
            self.close()
        elif event == "run_info":
            self._progress = self._progress or _Progress(facts["stats"]["total"])
        elif self._progress is None:
            return
        elif event == "job_info":
            log = next(map(Path, facts["log"]), None)
            title = facts["rule_msg"] or facts["rule_name"]
            self._progress.running[facts["jobid"]] = _RunningJob(title, log)
            if log and not self._messages:
                from vocabsmith.pipeline.jobs.messages import Messages

                self._messages = Messages.beside(log)
        elif event == "job_finished":
            self._progress.done += self._progress.running.pop(facts["job_id"], None) is not None
        elif event == "job_error" and (job := self._progress.running.pop(facts["jobid"], None)):
            self._note_failure(job, is_on_cluster=bool(facts.get("aux_logs")))

    def _note_failure(self, job: _RunningJob, *, is_on_cluster: bool) -> None:
        """Speak for a job that failed without a word. A cluster's own account says more."""
        key = job.log.stem if job.log and not is_on_cluster else None
        if key and self._messages and not self._messages.has_failure(key):
            self._messages.leave(key, f"{job.title} {_KILLED}", is_failure=True)

    def _is_explained(self, record: logging.LogRecord) -> bool:
        """Whether it reports a failure whose cause the end of the run gives."""
        if record.levelno < logging.ERROR or self._messages is None:
            return False
        logs = (getattr(record, name, "") for name in ("log", "aux_logs"))
        return self._messages.has_failure(f"{record.msg} {list(logs)}")

    def _print(self, text: str) -> None:
        if text and text != "None":
            tqdm.write(text, file=sys.stdout if self.common_settings.stdout else sys.stderr)
