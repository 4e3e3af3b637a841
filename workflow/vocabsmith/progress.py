"""Progress bars that stay silent for short work and sparse in log files."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class ProgressBar:
    """tqdm is imported only once there is something to show: most jobs end before that."""

    def __init__(self, **options: Any) -> None:
        self._options, self._done = options, 0.0
        self._is_interactive = sys.stderr.isatty()
        self._shows_at = time.monotonic() + (3 if self._is_interactive else 10)
        self._bar: Any = None
        self._lock = threading.Lock()

    def update(self, amount: float = 1) -> None:
        with self._lock:
            amount = min(amount, (self._options["total"] or float("inf")) - self._done)
            self._done += amount
            if self._bar is not None:
                self._bar.update(amount)
            elif time.monotonic() >= self._shows_at:
                from tqdm import tqdm

                self._bar = tqdm(
                    **self._options,
                    initial=self._done,
                    unit_scale=True,
                    mininterval=0.5 if self._is_interactive else 10,
                    leave=not self._is_interactive,
                )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def progress_bar(
    description: str, *, total: float | None = None, unit: str = "B"
) -> Iterator[ProgressBar]:
    bar = ProgressBar(desc=description, total=total, unit=unit)
    try:
        yield bar
    finally:
        bar.close()
