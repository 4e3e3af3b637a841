"""Count the words of texts."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pyarrow as pa

from vocabsmith.counting.words import WORD_SCHEMA
from vocabsmith.tokenizer.front_end import FrontEnd

_BATCH_TEXTS = 2048
_SLOW_FROM_GIGABYTES = 0.01


class WordCounter:
    def __init__(self, front_end: FrontEnd) -> None:
        # numba is slow to import, and planning never counts.
        from vocabsmith.scanning.scanner import Scanner

        self._scanner = Scanner(front_end)
        self._added = pa.array(["", *(t.content for t in front_end.added)], pa.large_string())
        self.obstacle = self._scanner.obstacle
        self.method = "plain" if self.obstacle else "fast (seams)" if front_end.seams else "fast"

    @property
    def nbytes(self) -> int:
        return self._scanner.index.nbytes

    def add(self, texts: pa.Array) -> None:
        for _ in self._scanner.scan(texts):
            pass

    def take(self) -> pa.Table:
        """The counts so far. The counter then starts again."""
        counts, first = self._scanner.index.counts, self._scanner.first_word
        words = pa.chunked_array([self._added, self._scanner.words(first)])
        self._scanner.forget()
        table = pa.table([words, counts, np.arange(len(counts)) < first], schema=WORD_SCHEMA)
        added = table.slice(1, first - 1).filter(pa.array(counts[1:first] > 0))
        return pa.concat_tables([table.slice(first), added])


def slowness_note(obstacle: str | None, gigabytes: float) -> str | None:
    """For a job with this much text."""
    if gigabytes < _SLOW_FROM_GIGABYTES or not obstacle:
        return None
    return (
        "Counting takes the plain path, at about 1 MB per CPU-second, because the tokenizer has "
        f"what cannot be compiled: {obstacle}. The counts are exact all the same."
    )


def count_texts(texts: Iterable[str], front_end: FrontEnd) -> pa.Table:
    counter, remaining = WordCounter(front_end), iter(texts)
    while batch := list(islice(remaining, _BATCH_TEXTS)):
        counter.add(pa.array(batch, pa.large_string()))
    return counter.take()
