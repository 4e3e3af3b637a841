"""What each kind of job asks a cluster for."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Needs:
    """For a job with little input, and what each gigabyte of input adds."""

    memory_mb: int = 1000
    memory_mb_per_gb: int = 0
    minutes: int = 5
    minutes_per_gb: float = 0
    threads: int = 1

    def scaled(self, gigabytes: float) -> tuple[int, int, int]:
        """Threads, megabytes and minutes."""
        return (
            self.threads if gigabytes < 1 or self.threads == 1 else 8,
            self.memory_mb + math.ceil(self.memory_mb_per_gb * gigabytes),
            self.minutes + math.ceil(self.minutes_per_gb * gigabytes),
        )


_EDIT = Needs(2000, 6000, minutes=5, minutes_per_gb=20, threads=2)
_MODEL = Needs(3000, 5000, minutes=10, minutes_per_gb=10, threads=4)
# The input is text for the first group, distinct words for the second, and weights for the third.
NEEDS = {
    "download": Needs(minutes=10, minutes_per_gb=10),
    "stream": Needs(2000, minutes=20, minutes_per_gb=20),
    "shard": Needs(1500, minutes=2, minutes_per_gb=3),
    "sample": Needs(minutes_per_gb=0.1),
    "count": Needs(1500, 1000, minutes=2, minutes_per_gb=30),
    "convert": Needs(2000, minutes_per_gb=60, threads=2),
    "merge": Needs(1000, 200, minutes_per_gb=5, threads=2),
    "frequencies": Needs(1500, 200, minutes_per_gb=30, threads=2),
    "subset": _EDIT,
    **dict.fromkeys(("learn", "train", "extend"), Needs(2500, 4000, 10, 20)),
    "reorder": Needs(1500),
    "check": Needs(3000, threads=2),
    "report": Needs(2000),
    "fetch_model": Needs(minutes=10, minutes_per_gb=10),
    "weights": Needs(1500, 500, minutes_per_gb=2),
    "check_model": _MODEL,
    "evaluate": _MODEL,
    "calibrate": Needs(4000, 8000, minutes=30, minutes_per_gb=200, threads=8),
}
LOCAL_STAGES = frozenset({"download", "stream", "fetch_model", "index", "publish", "conclude"})
TORCH_STAGES = frozenset({"calibrate", "evaluate", "check_model"})


def distinct_word_gigabytes(text_gigabytes: float) -> float:
    """A word table grows about as the 0.7th power of its text: 20 MB for the first 100 MB."""
    return float(0.02 * (text_gigabytes / 0.1) ** 0.7)
