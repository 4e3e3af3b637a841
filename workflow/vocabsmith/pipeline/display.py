"""One progress display, in place of Snakemake's lines for every job. Its log file keeps those."""

import atexit
import logging
import re
import sys
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from vocabsmith.pipeline.messages import Messages
from vocabsmith.pipeline.store import KEY
from vocabsmith.workarounds import console_handler

_BEFORE_THE_JOBS = {"workflow_started", "resources_info", "run_info"}
_NO_NEWS = re.compile("CalledProcessError|Look above for error")
_KILLED = "was interrupted or killed. If that was not you, it may need more memory."
_SHOWN_JOBS = 8
_SECONDS_BETWEEN_LINES = 30


class Display(logging.Filter):
    def __init__(self, console: logging.Handler, messages: Messages) -> None:
        self._console, self._messages = console, messages
        self._running: dict[int, tuple[str, list[str]]] = {}
        """By Snakemake's job id: its title and its log."""
        self._done = self._total = 0
        self._started = self._printed = time.monotonic()
        self._is_active = False
        self._live: Any = None

    @classmethod
    def take_over(cls, workflow: Any, messages: Messages) -> Self | None:
        """None where the user has chosen what to see, or the console is another workflow's."""
        shown = workflow.output_settings
        is_chosen = shown.dryrun or shown.verbose or shown.printshellcmds or shown.debug_dag
        is_chosen |= bool({str(quiet) for quiet in shown.quiet or ()} - {"reason"})
        console = console_handler(workflow)
        if is_chosen or console is None or not workflow.modifier.is_main_snakefile():
            return None
        console.addFilter(display := cls(console, messages))
        return display

    def start(self) -> None:
        self._is_active, self._started = True, time.monotonic()
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            self._live = Live(
                console=Console(stderr=True), get_renderable=self._draw, transient=True
            )
            self._live.start()
            # However the run ends, the terminal gets its cursor back.
            atexit.register(self._live.stop)

    def stop(self) -> None:
        self._is_active = False
        if self._live:
            self._live.stop()

    def filter(self, record: logging.LogRecord) -> bool:
        event, facts = str(getattr(record, "event", "")), vars(record)
        if event == "run_info":
            self._total = facts.get("stats", {}).get("total", 0)
        elif event == "job_info":
            self._running[facts["jobid"]] = (facts["rule_msg"] or facts["rule_name"], facts["log"])
        elif event == "job_finished":
            self._done += self._running.pop(facts["job_id"], None) is not None
            self._print_now_and_then()
        elif event == "job_error" and (failed := self._running.pop(facts["jobid"], None)):
            # A cluster's own account of a failure says more than this.
            key = Path(failed[1][0]).stem if failed[1] and not facts.get("aux_logs") else None
            if key and not self._messages.has_failure(key):
                self._messages.leave(key, f"{failed[0]} {_KILLED}", is_failure=True)
        if not self._is_active:
            return event not in _BEFORE_THE_JOBS
        if record.levelno < logging.WARNING:
            return False
        # Why a job failed is said at the end.
        keys = re.findall(KEY, f"{record.msg} {facts.get('log')} {facts.get('aux_logs')}")
        is_explained = any(map(self._messages.has_failure, keys))
        if record.levelno >= logging.ERROR and (is_explained or _NO_NEWS.search(str(record.msg))):
            return False
        if self._live:
            self._live.console.print(self._console.format(record), markup=False, highlight=False)
        return not self._live

    def _print_now_and_then(self) -> None:
        if (
            self._is_active
            and not self._live
            and time.monotonic() - self._printed > _SECONDS_BETWEEN_LINES
        ):
            self._printed = time.monotonic()
            print(self._heading(), file=sys.stderr, flush=True)

    def _heading(self) -> str:
        elapsed = timedelta(seconds=round(time.monotonic() - self._started))
        return f"{self._done:,} of {self._total:,} jobs done in {elapsed}"

    def _draw(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        table, running = Table.grid(padding=(0, 2)), list(self._running.values())
        table.add_row(self._heading(), ProgressBar(self._total or 1, self._done, width=30))
        for title, logs in running[:_SHOWN_JOBS]:
            cells = (f"  {title}", _own_progress(logs))
            table.add_row(*(Text(cell, no_wrap=True, overflow="ellipsis") for cell in cells))
        if len(running) > _SHOWN_JOBS:
            table.add_row(f"  and {len(running) - _SHOWN_JOBS:,} more")
        return table


def _own_progress(logs: list[str]) -> str:
    """The progress bar that a long job has last written to its log."""
    with suppress(OSError, IndexError), Path(logs[0]).open("rb") as log:
        log.seek(max(log.seek(0, 2) - 400, 0))
        return log.read().decode(errors="replace").rpartition("\n")[2].rpartition("\r")[2].strip()
    return ""
