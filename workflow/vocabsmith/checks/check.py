"""The verdict of one check."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool | None
    """None if the check did not run; `detail` then says why."""
    samples: int
    detail: str
    example: str | None = None
    """For a failure: the shortest text found that shows it."""

    @classmethod
    def not_run(cls, name: str, reason: str) -> Self:
        return cls(name, None, 0, f"Not run: {reason}")

    @classmethod
    def failure(cls, name: str, samples: int, detail: str, example: str | None = None) -> Self:
        return cls(name, False, samples, detail, example)

    @classmethod
    def success(cls, name: str, samples: int, detail: str) -> Self:
        """A pass, unless there was nothing to check."""
        if samples == 0:
            return cls.not_run(name, "there was nothing to check.")
        return cls(name, True, samples, detail)
