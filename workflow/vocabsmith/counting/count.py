"""Count the words of texts."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.config.step import RECORDED_DOCUMENTS
from vocabsmith.counting.word_documents import SMALL_CORPUS, first_documents
from vocabsmith.counting.word_files import summed_words
from vocabsmith.counting.words import WORD_SCHEMA, as_small_corpus
from vocabsmith.strings import string_hashes
from vocabsmith.tokenizer.control_tokens import ControlTokens, renamed_front_end
from vocabsmith.tokenizer.front_end import FrontEnd

_BATCH_TEXTS = 2048
_SLOW_FROM_GIGABYTES = 0.01


class WordCounter:
    """Counts the words of documents, and records which documents hold each.

    `enough` is the most documents that a step will ask of a token. `as_text` says that no document
    has control tokens, whatever it spells.
    """

    def __init__(
        self, front_end: FrontEnd, enough: int = RECORDED_DOCUMENTS, *, as_text: bool = False
    ) -> None:
        self._front_end, self._enough, self._as_text = front_end, enough, as_text
        self._controls = ControlTokens(front_end.added)
        self._tallies = {as_text: _Tally(front_end, enough, is_renamed=as_text)}
        self.obstacle = self._tallies[as_text].obstacle
        self.method = "plain" if self.obstacle else "fast (seams)" if front_end.seams else "fast"

    @property
    def nbytes(self) -> int:
        return sum(tally.nbytes for tally in self._tallies.values())

    def add(self, texts: pa.Array, hashes: NDArray[np.uint64]) -> None:
        """Count documents, none of them empty. Those with the same hash are copies."""
        for some, is_renamed in self._controls.runs(texts, as_text=self._as_text):
            if is_renamed not in self._tallies:
                self._tallies[True] = _Tally(self._front_end, self._enough, is_renamed=True)
            self._tallies[is_renamed].add(some, hashes[: len(some)])
            hashes = hashes[len(some) :]

    def take(self) -> pa.Table:
        """Return the counts so far, and start again."""
        tables = [tally.take() for tally in self._tallies.values()]
        return tables[0] if len(tables) == 1 else summed_words(tables, self._enough)


class _Tally:
    """The words that one front end has found."""

    def __init__(self, front_end: FrontEnd, enough: int, *, is_renamed: bool) -> None:
        # numba is slow to import, and planning never counts.
        from vocabsmith.counting.scanning.document_index import DocumentIndex
        from vocabsmith.counting.scanning.scanner import Scanner

        self._scanner = Scanner(renamed_front_end(front_end) if is_renamed else front_end)
        self._documents, self.obstacle = DocumentIndex(enough), self._scanner.obstacle
        self._added = pa.array(["", *(t.content for t in front_end.added)], pa.large_string())

    @property
    def nbytes(self) -> int:
        return self._scanner.index.nbytes + self._documents.nbytes

    def add(self, texts: pa.Array, hashes: NDArray[np.uint64]) -> None:
        for numbers in self._scanner.scan(texts):
            hashes = hashes[self._documents.add(numbers, hashes, self._scanner.index.size) :]

    def take(self) -> pa.Table:
        counts, first = self._scanner.index.counts, self._scanner.first_word
        documents, in_documents = self._documents.take(len(counts))
        columns = [
            pa.chunked_array([self._added, self._scanner.words()]),
            counts,
            np.arange(len(counts)) < first,
            documents,
            np.zeros(len(counts), np.uint8),
            counts,
            in_documents,
        ]
        self._scanner.forget()
        table = pa.table(columns, schema=WORD_SCHEMA)
        added = table.slice(1, first - 1).filter(pa.array(counts[1:first] > 0))
        return pa.concat_tables([table.slice(first), added])


def slowness_note(obstacle: str | None, gigabytes: float) -> str | None:
    """Explain why counting is slow, if it is and there is enough text for that to matter."""
    if gigabytes < _SLOW_FROM_GIGABYTES or not obstacle:
        return None
    return (
        "Counting takes the plain path, at about 1 MB per CPU-second, because the tokenizer has "
        f"what cannot be compiled: {obstacle}. The counts are exact all the same."
    )


def count_texts(
    texts: Iterable[str], front_end: FrontEnd, enough: int = RECORDED_DOCUMENTS
) -> pa.Table:
    """Count the words of a whole corpus, in one process."""
    counter, remaining = WordCounter(front_end, enough), filter(None, texts)
    seen: list[int] = []
    while batch := list(islice(remaining, _BATCH_TEXTS)):
        hashes = string_hashes(documents := pa.array(batch, pa.large_string()))
        counter.add(documents, hashes)
        seen = first_documents([seen, hashes.tolist()])
    return as_small_corpus(counter.take()) if len(seen) < SMALL_CORPUS else counter.take()
