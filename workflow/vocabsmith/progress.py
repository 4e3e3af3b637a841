"""Progress bars that stay silent for short work and sparse in log files."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, *, total: float | None = None, unit: str = "B") -> "tqdm[Any]":
    """A context manager; call `update(amount)` on it as work gets done."""
    interactive = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=True,
        delay=3 if interactive else 10,
        mininterval=0.5 if interactive else 10,
        leave=not interactive,
    )
