"""Words as one flat array of symbols, which is what the learners work on."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.counting.word_ids import WordIds
from vocabsmith.counting.words import WORD_SCHEMA
from vocabsmith.learning.word_sample import batches
from vocabsmith.tokenizer.tokenizer import Tokenizer

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]

GAP = -1
"""Stands before and after every word, and for whatever no token may hold."""
# A character's code is its code point, plus these where the model marks such positions.
_CONTINUES, _ENDS = 1 << 21, 1 << 22

_Part = tuple[Int32s, Int64s]
"""The symbols of some words end to end, and how many each has."""


@dataclass(frozen=True)
class Sequences:
    names: Sequence[str]
    """The token that each symbol stands for. Ties between pairs go to the lower symbols."""
    symbols: Int32s
    weights: Int64s
    """At each position, the count of its word."""
    ends: Int64s
    """For each word, the position of the gap after it."""
    documents: pa.Array
    """For each word, the hashes of its documents, or null if it has enough."""
    occurrences: Int64s
    """For each word, its count without any weight."""
    part_ends: Sequence[int] = ()
    """For fair learning: the last position of each member, and then of each parallel text."""


def in_parts(parts: Sequence[Sequences]) -> Sequences:
    """Put sequences of the same symbols end to end."""
    starts = np.cumsum([0, *(len(part.symbols) for part in parts)])
    return Sequences(
        parts[0].names,
        np.concatenate([part.symbols for part in parts]),
        np.concatenate([part.weights for part in parts]),
        np.concatenate([part.ends + start for part, start in zip(parts, starts, strict=False)]),
        pa.concat_arrays([part.documents for part in parts]),
        np.concatenate([part.occurrences for part in parts]),
        (starts[1:] - 1).tolist(),
    )


def character_counts(table: pa.Table, tokenizer: Tokenizer) -> dict[str, int]:
    """Count each character as the model spells it where it stands: `a`, `##a` or `a</w>`."""
    totals: Counter[int] = Counter()
    for batch in batches(table):
        codes, lengths = _codes(batch, tokenizer)
        found = np.flatnonzero(present := np.bincount(codes))
        sums = np.zeros(len(present), np.int64)
        np.add.at(sums, codes, np.repeat(batch["count"].to_numpy(), lengths))
        totals.update(dict(zip(found.tolist(), sums[found].tolist(), strict=True)))
    return {_spelt(code, tokenizer): totals[code] for code in sorted(totals)}


def as_characters(table: pa.Table, tokenizer: Tokenizer, alphabet: Sequence[str]) -> Sequences:
    """Spell the words letter by letter. A character outside `alphabet` is a gap."""
    symbol_of = {name: symbol for symbol, name in enumerate(alphabet)}

    def spell(batch: pa.RecordBatch) -> _Part:
        codes, lengths = _codes(batch, tokenizer)
        found = np.flatnonzero(present := np.bincount(codes))
        symbols = np.empty(len(present), np.int32)
        symbols[found] = [symbol_of.get(_spelt(code, tokenizer), GAP) for code in found.tolist()]
        return symbols[codes], lengths

    return _joined(alphabet, table, spell)


def as_tokens(table: pa.Table, tokenizer: Tokenizer, unusable: Iterable[str]) -> Sequences:
    """Spell the words as the tokenizer's model does. An `unusable` token is a gap."""
    model = WordIds(tokenizer)
    symbols = np.arange(len(tokenizer), dtype=np.int32)
    symbols[[tokenizer.ids[token] for token in unusable if token in tokenizer.ids]] = GAP

    def spell(batch: pa.RecordBatch) -> _Part:
        ids, lengths = model.encode(batch["word"])
        return symbols[ids], lengths

    return _joined(tokenizer.tokens, table, spell)


def _codes(batch: pa.RecordBatch, tokenizer: Tokenizer) -> _Part:
    text = "".join(batch["word"].to_pylist())
    codes = np.frombuffer(text.encode("utf-32-le"), np.int32).copy()
    lengths = np.asarray(pc.utf8_length(batch["word"]).to_numpy(), np.int64)
    ends = np.cumsum(lengths)
    if tokenizer.prefix:
        codes += _CONTINUES
        codes[ends - lengths] -= _CONTINUES
    if tokenizer.suffix:
        codes[ends - 1] += _ENDS
    return codes, lengths


def _spelt(code: int, tokenizer: Tokenizer) -> str:
    prefix = tokenizer.prefix if code & _CONTINUES else ""
    suffix = tokenizer.suffix if code & _ENDS else ""
    return prefix + chr(code % _CONTINUES) + suffix


def _joined(
    names: Sequence[str], table: pa.Table, spell: Callable[[pa.RecordBatch], _Part]
) -> Sequences:
    symbols, weights = [np.full(1, GAP, np.int32)], [np.zeros(1, np.int64)]
    widths, documents = [np.zeros(0, np.int64)], [pa.nulls(0, WORD_SCHEMA.field("documents").type)]
    occurrences = [np.zeros(0, np.int64)]
    for batch in batches(table):
        part, lengths = spell(batch)
        symbols.append(np.insert(part, np.cumsum(lengths), GAP))
        weights.append(np.repeat(batch["count"].to_numpy(), lengths + 1))
        widths.append(lengths + 1)
        documents.append(batch["documents"])
        occurrences.append(batch["occurrences"].to_numpy())
    positions = np.concatenate(symbols), np.concatenate(weights), np.concatenate(widths).cumsum()
    return Sequences(names, *positions, pa.concat_arrays(documents), np.concatenate(occurrences))
