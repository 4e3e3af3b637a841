"""Word tables on disk, and merging them.

A file holds one record batch per hash bucket, so a merge holds only a few buckets at a time.
"""

import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from weakref import WeakSet

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.config.step import RECORDED_DOCUMENTS
from vocabsmith.counting.word_documents import merged_documents
from vocabsmith.counting.words import WORD_SCHEMA, as_small_corpus, with_column
from vocabsmith.jsonfiles import read_record
from vocabsmith.pipeline.store import LargeInput
from vocabsmith.strings import string_buffers
from vocabsmith.threads import in_threads

WORDS, SET_ASIDE, SUMMARY = "words.arrow", "set_aside.arrow", "summary.json"
MEMBER = "member-{}.arrow"
BUCKETS = 64
_WEIGHTED = ("count", "in_documents")
_HASHED_BYTES = 8
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SLICE_ROWS = 1 << 18
_mapped: WeakSet[mmap.mmap] = WeakSet()


@dataclass(frozen=True)
class CountSummary:
    """How a table of words came about."""

    method: str
    training_documents: int
    held_out_documents: int
    has_set_aside: bool
    """Whether a second table counts the held-out text, in case the corpus proves too small."""
    some_documents: list[int]
    """The hashes of distinct documents: of all, or of enough to show that there are not few."""
    why_empty: str
    """What to tell the user, if the whole corpus has no documents."""
    weights: list[float] | None = None
    """For a mix: what each corpus's counts were multiplied by."""
    totals: list[int] | None = None
    """For a mix: how many words each corpus had before that."""


class WordCounts(LargeInput):
    """A stored table of words, with its summary."""

    @cached_property
    def summary(self) -> CountSummary:
        return read_record(self.file(SUMMARY), CountSummary)

    def table(self) -> pa.Table:
        return read_words(self.file(WORDS))

    def members(self) -> list[pa.Table]:
        """The unweighted table of each member, for a mix that was asked to keep them."""
        numbers = range(len(self.summary.totals or ()))
        return [read_words(self.file(MEMBER.format(number))) for number in numbers]


def write_words(table: pa.Table, path: Path) -> None:
    batch = _single_batch(table)
    buckets = (_hashes(batch["word"]) % np.uint64(BUCKETS)).astype(np.uint8)
    batch = batch.take(pa.array(np.argsort(buckets, kind="stable")))
    sizes = np.bincount(buckets, minlength=BUCKETS).tolist()
    with pa.ipc.new_file(str(path), WORD_SCHEMA) as writer:
        for start, size in zip(np.cumsum([0, *sizes[:-1]]).tolist(), sizes, strict=True):
            writer.write_batch(batch.slice(start, size))


def read_words(path: Path) -> pa.Table:
    """Map a table of words into memory."""
    with path.open("rb") as file:
        _mapped.add(pages := mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return pa.ipc.open_file(pa.py_buffer(pages)).read_all()


def in_slices(table: pa.Table, size: int = 1 << 22) -> Iterator[pa.RecordBatch]:
    """Cut a table into batches of about `size` bytes of words.

    A table of phrases is as large as its text, so the pages of a mapped one are given back once
    they have been read.
    """
    for first in range(0, len(table), _SLICE_ROWS):
        rows = table.slice(first, _SLICE_ROWS)
        numbers = np.cumsum(pc.binary_length(rows["word"]).to_numpy()) // size
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1), len(rows)]):
            yield _single_batch(rows.slice(start, end - start))
            for pages in _mapped:
                pages.madvise(mmap.MADV_DONTNEED)


def _word_batches(path: Path) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(str(path)) as file:
        reader = pa.ipc.open_file(file)
        yield from map(reader.get_batch, range(reader.num_record_batches))


def mix_weights(
    sources: Sequence[Path], shares: Sequence[float], column: str = "count"
) -> list[float]:
    """Work out what to multiply each source's counts by, so that they stand as `shares` do.

    The least weight is 1, so that no word is rounded away.
    """
    totals = [
        sum(pc.sum(batch[column]).as_py() or 0 for batch in _word_batches(source))
        for source in sources
    ]
    ratios = [share / max(total, 1) for share, total in zip(shares, totals, strict=True)]
    return [ratio / min(ratios) for ratio in ratios]


def merge_words(
    sources: Sequence[Path],
    target: Path,
    shares: Sequence[float] | None = None,
    *,
    enough: int = RECORDED_DOCUMENTS,
    is_small: bool = False,
) -> None:
    """Add up tables, weighted if they are to stand as `shares` do. `enough` is as they were
    counted with, and `is_small` says that together they are a corpus of few documents."""
    weights = {name: mix_weights(sources, shares, name) for name in _WEIGHTED} if shares else {}

    def merged(bucket: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
        for column, factors in weights.items():
            bucket = [_scaled(*pair, column) for pair in zip(bucket, factors, strict=True)]
        rows = _summed(pa.concat_batches(list(bucket)), enough)
        return as_small_corpus(rows) if is_small else rows

    with pa.ipc.new_file(str(target), WORD_SCHEMA) as writer:
        for batch in in_threads(merged, zip(*map(_word_batches, sources), strict=True)):
            writer.write_batch(batch)


def summed_words(tables: Sequence[pa.Table], enough: int) -> pa.Table:
    """Add up tables that are in memory."""
    return pa.Table.from_batches([_summed(_single_batch(pa.concat_tables(tables)), enough)])


def _summed(batch: pa.RecordBatch, enough: int) -> pa.RecordBatch:
    parts = []
    for added in (False, True):
        is_wanted = batch["added"] if added else pc.invert(batch["added"])
        if not is_wanted.true_count:
            continue
        rows = batch.filter(is_wanted) if is_wanted.false_count else batch
        coded = rows["word"].dictionary_encode()
        groups, size = coded.indices.to_numpy(), len(coded.dictionary)
        sums = {name: np.zeros(size, np.int64) for name in (*_WEIGHTED, "occurrences")}
        for name, values in sums.items():
            np.add.at(values, groups, rows[name].to_numpy())
        times = np.bincount(groups, rows["in_small_corpus"].to_numpy(), size).clip(max=2)
        columns = {
            "word": coded.dictionary,
            "added": np.full(size, added),
            "documents": merged_documents(rows["documents"], groups, size, enough),
            "in_small_corpus": times.astype(np.uint8),
            **sums,
        }
        parts.append(pa.record_batch(columns, schema=WORD_SCHEMA))
    return pa.concat_batches(parts or [batch])


def _scaled(batch: pa.RecordBatch, weight: float, column: str = "count") -> pa.RecordBatch:
    """Multiply a column of counts. Rounding by a hash of the word keeps the total right."""
    dither = (_hashes(batch["word"]) >> np.uint64(44)) / float(1 << 20)
    counts = np.floor(batch[column].to_numpy() * weight + dither).astype(np.int64)
    return with_column(batch, column, counts)


def _single_batch(table: pa.Table) -> pa.RecordBatch:
    return pa.record_batch([column.combine_chunks() for column in table.columns], table.schema)


def _hashes(words: pa.Array) -> NDArray[np.uint64]:
    """Hash each word by its length and a few of its bytes. It only has to be even and stable."""
    data, offsets = string_buffers(words)
    lengths = np.diff(offsets)
    hashes = lengths.astype(np.uint64)
    for step in range(_HASHED_BYTES):
        position = offsets[:-1] + (lengths - 1) * step // (_HASHED_BYTES - 1)
        hashes = (hashes ^ data[position]) * _MIX
        hashes ^= hashes >> np.uint64(29)
    return hashes
