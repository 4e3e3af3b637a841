"""Change the text of spans: normalize characters, replace matches, put a mark in front."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import compiled, copy_bytes
from vocabsmith.counting.scanning.characters import attaching, other_than
from vocabsmith.counting.scanning.patterns import Lookahead, Pattern, Repeat, either, several
from vocabsmith.counting.scanning.spans import (
    END_OF_TEXT,
    PADDING,
    START,
    STOP,
    TAG,
    TEXT,
    SpanBatch,
    Spans,
    character_at,
    characters_in,
    put,
    without_empty,
)
from vocabsmith.counting.scanning.splitting import CONTINUES, MATCH, Finder, Marks
from vocabsmith.strings import Bytes, string_buffers

_UNSEEN, _KEPT, _FIRST = 0, 1, 2
"""What becomes of a character. From _FIRST on, the number is that of its replacement."""
_REMEMBERED_CLUSTERS = 1 << 17
_NO_CHANGES = np.zeros(0, np.int32)
_PLAIN = other_than(attaching)
_CLUSTER = (
    *either((_PLAIN,), ()),
    *several(attaching),
    Repeat((_PLAIN, *several(attaching))),
    *either((_PLAIN,), ()),
)
# Matching the text between clusters is far faster than failing to match at each of its characters.
_CLUSTER_OR_REST = either(_CLUSTER, several(_PLAIN, Lookahead(frozenset([attaching]), True)))


class Convert:
    """Rewrites text character by character, calling `convert` once for each distinct one.

    With `in_clusters`, a character that attaches to others is converted with its neighbours.
    """

    def __init__(self, convert: Callable[[str], str], *, in_clusters: bool = False) -> None:
        self._convert, self._in_clusters = lru_cache(_REMEMBERED_CLUSTERS)(convert), in_clusters
        self._changes = np.zeros(sys.maxunicode + 1, np.int32)
        self._attaches = np.zeros(sys.maxunicode + 1, np.bool_)
        self._replacements = _strings([""] * _FIRST)
        self._growth = 1

    def __call__(self, batch: SpanBatch) -> SpanBatch:
        self._learn(codes := batch.characters)
        spans, marks = batch.spans, np.zeros(len(batch.spans), np.uint8)
        texts, choices = self._replacements, np.zeros(len(spans), np.int32)
        is_kept = (self._changes[codes] == _KEPT).all()
        if self._attaches[codes].any():
            spans, marks = self._clusters.isolate(batch)
            is_cluster = _are_clusters(batch.data, spans, self._attaches)
            marks[~is_cluster] &= CONTINUES
            clusters = batch.with_spans(spans[is_cluster]).texts().dictionary_encode()
            choices = np.zeros(len(spans), np.int32)
            choices[is_cluster] = len(texts) + clusters.indices.to_numpy()
            converted = _strings(list(map(self._convert, clusters.dictionary.to_pylist())))
            texts = pa.concat_arrays([texts, converted])
            is_kept &= converted == clusters.dictionary
        if is_kept:
            return batch
        return _rewritten(batch, spans, marks, choices, texts, self._changes, self._growth)

    @cached_property
    def _clusters(self) -> Finder:
        return Finder(_CLUSTER_OR_REST)

    def _learn(self, codes: NDArray[np.int32]) -> None:
        new = "".join(map(chr, codes[self._changes[codes] == _UNSEEN].tolist()))
        attached = attaching(new) if self._in_clusters else ()
        texts: list[str] = []
        for character in new:
            self._changes[ord(character)] = _KEPT
            if character in attached:
                self._attaches[ord(character)] = True
            elif (text := self._convert(character)) != character:
                self._changes[ord(character)] = len(self._replacements) + len(texts)
                self._growth = max(self._growth, len(text.encode()) // len(character.encode()) + 1)
                texts.append(text)
        if texts:
            self._replacements = pa.concat_arrays([self._replacements, _strings(texts)])


class Replace:
    def __init__(self, pattern: Pattern, content: str) -> None:
        self._finder, self._texts = Finder(pattern), _strings(["", content])

    def __call__(self, batch: SpanBatch) -> SpanBatch:
        spans, marks = self._finder.isolate(batch)
        return _rewritten(batch, spans, marks, (marks & MATCH).astype(np.int32), self._texts)


@dataclass(frozen=True)
class Prepend:
    text: str
    unless_there: bool = False
    """`text` is then one ASCII character."""
    only_first: bool = False
    """Only before what a text starts with, and so not after an added token."""

    def __call__(self, batch: SpanBatch) -> SpanBatch:
        data, spans = batch.data, batch.spans
        is_chosen = spans[:, TAG] == TEXT
        if self.only_first:
            is_chosen[1:] &= spans[:-1, TAG] == END_OF_TEXT
        if self.unless_there:
            is_chosen &= data[spans[:, START]] != ord(self.text)
        marks, choices = np.zeros(len(spans), np.uint8), is_chosen.astype(np.int32)
        return _rewritten(batch, spans, marks, choices, _strings(["", self.text]))


def _strings(texts: list[str]) -> pa.Array:
    return pa.array(texts, pa.large_string())


def _rewritten(
    batch: SpanBatch,
    spans: Spans,
    marks: Marks,
    choices: NDArray[np.int32],
    texts: pa.Array,
    changes: NDArray[np.int32] = _NO_CHANGES,
    growth: int = 1,
) -> SpanBatch:
    """Write the batch anew, with each span's choice of `texts`.

    The choice replaces a span that is a match, and goes before any other. Spans that were cut from
    one are joined again.
    """
    data, (pool, offsets) = batch.data, string_buffers(texts)
    pool = pool.copy()
    room = len(data) * growth + int(np.diff(offsets)[choices].sum())
    written, joined = np.empty(room + PADDING, np.uint8), np.empty_like(spans)
    size, count = _write(data, spans, marks, choices, pool, offsets, changes, written, joined)
    written[size : size + PADDING] = 0
    characters = np.union1d(batch.characters, characters_in(pool))
    return SpanBatch(written[: size + PADDING], without_empty(joined[:count]), characters)


@compiled
def _are_clusters(data: Bytes, spans: Spans, attaches: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Tell for each span whether one of its first two characters attaches."""
    found = np.zeros(len(spans), np.bool_)
    for row in range(len(spans)):
        at, stop = int(spans[row, START]), int(spans[row, STOP])
        for _ in range(2):
            if at < stop:
                code, at = character_at(data, at)
                found[row] |= attaches[code]
    return found


@compiled
def _write(
    data: Bytes,
    spans: Spans,
    marks: Marks,
    choices: NDArray[np.int32],
    pool: Bytes,
    offsets: NDArray[np.int64],
    changes: NDArray[np.int32],
    written: Bytes,
    joined: Spans,
) -> tuple[int, int]:
    size = count = 0
    for row in range(len(spans)):
        at, stop, tag = int(spans[row, START]), int(spans[row, STOP]), int(spans[row, TAG])
        if not marks[row] & CONTINUES:
            count = put(joined, count, size, size, tag)
        size = copy_bytes(pool, offsets[choices[row]], offsets[choices[row] + 1], written, size)
        if marks[row] & MATCH or tag != TEXT:
            at = stop
        if not len(changes):
            size, at = copy_bytes(data, at, stop, written, size), stop
        while at < stop:
            code, following = character_at(data, at)
            change = changes[code]
            if change >= _FIRST:
                size = copy_bytes(pool, offsets[change], offsets[change + 1], written, size)
            elif code < 0x80:
                written[np.uint32(size)] = code
                size += 1
            else:
                size = copy_bytes(data, at, following, written, size)
            at = following
        joined[count - 1, STOP] = size
    return size, count
