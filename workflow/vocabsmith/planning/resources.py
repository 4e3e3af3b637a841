"""What each kind of job asks a cluster for."""

import math
from dataclasses import dataclass

_LARGE_GIGABYTES = 0.25


@dataclass(frozen=True)
class Needs:
    """For a job with little input, and what each gigabyte of input adds."""

    memory_mb: int = 1000
    memory_mb_per_gb: int = 0
    minutes: int = 5
    minutes_per_gb: float = 0
    threads: int = 1
    large_threads: int = 1
    """With less input, start-up takes most of the time, and jobs do better side by side."""

    def scaled(self, gigabytes: float) -> tuple[int, int, int]:
        """Threads, megabytes and minutes."""
        return (
            self.threads if gigabytes < _LARGE_GIGABYTES else self.large_threads,
            self.memory_mb + math.ceil(self.memory_mb_per_gb * gigabytes),
            self.minutes + math.ceil(self.minutes_per_gb * gigabytes),
        )


_EDIT = Needs(2000, 6000, minutes=5, minutes_per_gb=20, large_threads=8)
_MODEL = Needs(3000, 5000, minutes=10, minutes_per_gb=10, threads=4, large_threads=8)
# The input is text for the first group, distinct words for the second, and weights for the third.
NEEDS = {
    "download": Needs(minutes=10, minutes_per_gb=10),
    "stream": Needs(2000, minutes=20, minutes_per_gb=20),
    "shard": Needs(1500, minutes=2, minutes_per_gb=3),
    "sample": Needs(minutes_per_gb=0.1),
    "count": Needs(1500, 1000, minutes=2, minutes_per_gb=30),
    "convert": Needs(2000, minutes_per_gb=60, large_threads=8),
    "merge": Needs(1000, 200, minutes_per_gb=5, large_threads=8),
    "frequencies": Needs(1500, 200, minutes_per_gb=30, large_threads=8),
    "subset": _EDIT,
    **dict.fromkeys(("learn", "train", "extend"), Needs(2500, 4000, 10, 20)),
    "reorder": Needs(1500),
    "check": Needs(3000),
    "report": Needs(2000),
    "fetch_model": Needs(minutes=10, minutes_per_gb=10),
    "weights": Needs(1500, 500, minutes_per_gb=2),
    "check_model": _MODEL,
    "evaluate": _MODEL,
    "calibrate": Needs(4000, 8000, minutes=30, minutes_per_gb=200, threads=8, large_threads=8),
}
LOCAL_STAGES = frozenset({"download", "stream", "fetch_model", "index", "publish", "conclude"})
TORCH_STAGES = frozenset({"calibrate", "evaluate", "check_model"})


def distinct_word_gigabytes(text_gigabytes: float) -> float:
    """A word table grows about as the 0.7th power of its text: 20 MB for the first 100 MB."""
    return float(0.02 * (text_gigabytes / 0.1) ** 0.7)
