"""As much of a word table as a learner can hold, whatever the order of its rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.counting.word_documents import are_held
from vocabsmith.counting.word_files import in_slices
from vocabsmith.counting.words import WORD_SCHEMA, commonest_first, with_column
from vocabsmith.learning.limits import Limits
from vocabsmith.strings import string_hashes
from vocabsmith.tokenizer.tokenizer import Tokenizer

MAX_CHARACTERS = 16_000_000
"""A learner needs up to about 90 bytes of memory for each."""
MAX_WORD_BYTES = 20_000
MAX_WHOLE_WORD_BYTES = 1_000
"""A longer word is never made a token just for being common."""
_BATCH_BYTES = 1 << 20
_THRESHOLDS = np.unique(np.ceil(2 ** (np.arange(62 * 8) / 8)))


@dataclass(frozen=True)
class WordSample:
    words: pa.Table
    """Model words only. Chunks of long words may repeat."""
    notes: list[str]


def sample_words(table: pa.Table, unit: str = "word", tables: int = 1) -> WordSample:
    """Choose the words to learn from: all if they fit in memory, or else a threshold sample.

    A word seen at least T times stays. A rarer one stays with probability count / T, and then
    counts T times. So the expected count of every substring is as it was. `unit` is what the notes
    call a word. The memory is shared among so many `tables`.
    """
    notes, most = [], MAX_CHARACTERS // tables
    long_words = sum(
        int(np.sum(_byte_lengths(rows) > MAX_WORD_BYTES)) for rows in in_slices(table, _BATCH_BYTES)
    )
    if long_words:
        notes.append(
            f"{long_words:,} {unit}s are longer than {MAX_WORD_BYTES:,} bytes, and were learnt "
            "from in chunks of that length. The saved tokenizer does not cut them."
        )
    total = sum(int(_costs(batch).sum()) for batch in batches(table))
    if total <= most:
        return WordSample(pa.Table.from_batches(batches(table), WORD_SCHEMA), notes)
    threshold = _threshold(table, most)
    kept = []
    for batch in batches(table):
        chosen = batch.filter(pa.array(_priorities(batch) >= threshold))
        counts = np.maximum(chosen["count"].to_numpy(), threshold)
        kept.append(with_column(chosen, "count", counts))
    notes.append(
        f"The distinct {unit}s hold {total:,} characters, and the learner takes "
        f"{most:,} to bound its memory. It learnt from every {unit} seen at least "
        f"{threshold:,} times and from a weighted sample of the rest."
    )
    return WordSample(pa.Table.from_batches(kept, WORD_SCHEMA), notes)


def batches(table: pa.Table) -> Iterator[pa.RecordBatch]:
    """The model's words, about a megabyte at a time, with very long ones in chunks."""
    for rows in in_slices(table, _BATCH_BYTES):
        is_long = _byte_lengths(rows) > MAX_WORD_BYTES
        if short := _model_rows(rows, ~is_long):
            yield short
        for row in np.flatnonzero(is_long):
            yield from _chunks(rows.slice(row, 1))


def commonest_words(table: pa.Table, limit: int, limits: Limits, tokenizer: Tokenizer) -> pa.Table:
    """The `limit` commonest model words, in order, among those that could be learnt as tokens."""
    best = WORD_SCHEMA.empty_table()
    for rows in in_slices(table, _BATCH_BYTES):
        fits = (_byte_lengths(rows) <= MAX_WHOLE_WORD_BYTES) & are_held(rows, limits.min_documents)
        fits &= rows["occurrences"].to_numpy() >= limits.min_count
        if limits.longest:
            fits &= pc.utf8_length(rows["word"]).to_numpy() <= limits.longest
        if limits.exclude:
            words = rows["word"].filter(pa.array(fits)).to_pylist()
            fits[fits] = [limits.allows(word, tokenizer) for word in words]
        best = pa.concat_tables([best, pa.Table.from_batches([_model_rows(rows, fits)])])
        if len(best) > 2 * limit:
            best = commonest_first(best).slice(0, limit)
    return commonest_first(best).slice(0, limit)


def _model_rows(rows: pa.RecordBatch, wanted: NDArray[np.bool_]) -> pa.RecordBatch:
    is_word = ~rows["added"].to_numpy(zero_copy_only=False) & (_byte_lengths(rows) > 0)
    return rows.filter(pa.array(wanted & is_word & (rows["count"].to_numpy() > 0)))


def _chunks(row: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    text, start = memoryview(row["word"][0].as_buffer()).cast("B"), 0
    while start < len(text):
        end = min(start + MAX_WORD_BYTES, len(text))
        while end < len(text) and text[end] & 0xC0 == 0x80:
            end -= 1
        yield with_column(row, "word", [str(text[start:end], "utf-8")])
        start = end


def _byte_lengths(rows: pa.RecordBatch) -> NDArray[np.int64]:
    return np.asarray(pc.binary_length(rows["word"]).to_numpy(), np.int64)


def _costs(batch: pa.RecordBatch) -> NDArray[np.int64]:
    return np.asarray(pc.utf8_length(batch["word"]).to_numpy(), np.int64) + 1


def _priorities(batch: pa.RecordBatch) -> NDArray[np.float64]:
    """Each count over a number in (0, 1] that depends on the word alone."""
    hashes = string_hashes(batch["word"])
    return np.asarray(batch["count"].to_numpy() / ((hashes + 1.0) / 2.0**64))


def _threshold(table: pa.Table, most: int) -> int:
    """The least threshold at which the sample fits."""
    costs = np.zeros(len(_THRESHOLDS))
    for batch in batches(table):
        levels = np.searchsorted(_THRESHOLDS, _priorities(batch), side="right") - 1
        costs += np.bincount(levels, _costs(batch), len(costs))
    from_each_level_up = np.cumsum(costs[::-1])[::-1]
    return int(_THRESHOLDS[np.argmax(from_each_level_up <= most)])
