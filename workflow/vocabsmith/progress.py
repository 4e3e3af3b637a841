"""Progress bars that stay silent for short work and sparse in log files."""

import sys
from functools import cache
from typing import Any


@cache
def patient_bar() -> Any:
    """Return the class of bars that wait before they show. tqdm starts a thread per class."""
    from tqdm import tqdm

    class PatientBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.update(delay=3, mininterval=0.5 if sys.stderr.isatty() else 2, leave=False)
            super().__init__(*arguments, **options)

    return PatientBar


def progress_bar(description: str, *, total: float | None = None, unit: str = "B") -> Any:
    return patient_bar()(desc=description, total=total, unit=unit, unit_scale=True)
