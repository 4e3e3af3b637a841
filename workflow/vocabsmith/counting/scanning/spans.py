"""A batch of texts on its way to words: one buffer of UTF-8, and the spans that are left."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import compiled, eight_at
from vocabsmith.strings import Bytes, string_buffers, strings_of

Spans: TypeAlias = NDArray[np.int32]
"""Each row has a start, a stop and a tag."""
START, STOP, TAG = range(3)
TEXT, END_OF_TEXT, FIRST_ADDED = -1, 0, 1
"""The tags. An added token's is FIRST_ADDED plus its place in the front end's list."""
PADDING = 16
"""Spare bytes at a buffer's end, so that any word can be read eight bytes at a time."""
_CODE_POINTS, _BLOCK = sys.maxunicode + 1, 4096
_USUAL = np.array([0x09, 0x0A, *range(0x20, 0x7F)], np.int32)
"""These count as present in every text, so a block that has no others needs no decoding."""


@dataclass(frozen=True)
class SpanBatch:
    """Texts in one buffer, cut into spans of text, added tokens and ends of texts."""

    data: Bytes
    spans: Spans
    """No span of text is empty, and every other span is."""
    characters: NDArray[np.int32]
    """The distinct code points in `data`, and perhaps others."""

    @classmethod
    def of_texts(cls, texts: pa.Array, *, with_ends: bool = True) -> Self:
        data, offsets = string_buffers(texts)
        spans = np.empty((len(texts), 1 + with_ends, 3), np.int32)
        spans[..., START] = spans[..., STOP] = offsets[1:, None]
        spans[:, 0, START], spans[..., TAG] = offsets[:-1], [TEXT, END_OF_TEXT][: 1 + with_ends]
        padded = np.concatenate([data, np.zeros(PADDING, np.uint8)])
        return cls(padded, without_empty(spans.reshape(-1, 3)), characters_in(padded[:-PADDING]))

    def with_spans(self, spans: Spans) -> Self:
        return type(self)(self.data, spans, self.characters)

    def texts(self) -> pa.Array:
        """Return the text of each span."""
        offsets = np.concatenate([[0], np.cumsum(self.spans[:, STOP] - self.spans[:, START])])
        if np.array_equal(offsets[:-1], self.spans[:, START]):
            return strings_of(self.data, offsets)
        shifts = np.repeat(self.spans[:, START] - offsets[:-1], np.diff(offsets))
        return strings_of(self.data[np.arange(offsets[-1]) + shifts], offsets)

    def room(self) -> Spans:
        """Allocate the most spans that cutting these can give. Unwritten rows take no memory."""
        return np.empty((len(self.data) + len(self.spans), 3), np.int32)


Stage: TypeAlias = Callable[[SpanBatch], SpanBatch]


def without_empty(spans: Spans) -> Spans:
    is_kept = (spans[:, START] < spans[:, STOP]) | (spans[:, TAG] != TEXT)
    return spans if is_kept.all() else spans[is_kept]


@compiled
def put(spans: Spans, row: int, start: int, stop: int, tag: int) -> int:
    """Write a span at `row`, and return the next row."""
    at = np.uint32(row)
    spans[at, START], spans[at, STOP], spans[at, TAG] = start, stop, tag
    return row + 1


@compiled
def character_at(data: Bytes, at: int) -> tuple[np.uint32, int]:
    """Decode the character at `at`: its code point, and where it ends.

    Indices are unsigned, which spares a check for negative ones.
    """
    lead = np.int64(data[np.uint32(at)])
    if lead < 0x80:
        return np.uint32(lead), at + 1
    width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> width)
    for following in range(at + 1, at + width):
        code = code << 6 | (data[np.uint32(following)] & 0x3F)
    return np.uint32(code), at + int(width)


@compiled
def characters_in(data: Bytes) -> NDArray[np.int32]:
    """Return the distinct code points, and the usual ones."""
    found = np.empty(len(_USUAL) + min(len(data), _CODE_POINTS), np.int32)
    # Assigning to a slice would take seconds to compile.
    for count, usual in enumerate(_USUAL, 1):
        found[count - 1] = usual
    seen, starts = np.zeros(_CODE_POINTS // 8, np.uint8), np.zeros(_BLOCK + 8, np.uint8)
    for first in range(0, len(data), _BLOCK):
        # The first loop takes many bytes at a step, and lets the second skip eight at a time.
        size = min(_BLOCK, len(data) - first)
        for at in range(size):
            byte = data[np.uint64(first + at)]
            is_usual = (np.uint8(byte - 0x20) <= 0x5E) | (np.uint8(byte - 0x09) <= 1)
            starts[at] = ~is_usual & (np.uint8(byte - 0x80) >= 0x40)
        for eighth in range(0, size, 8):
            if eight_at(starts, eighth):
                for at in range(eighth, min(eighth + 8, size)):
                    if starts[np.uint64(at)]:
                        code = np.int64(character_at(data, first + at)[0])
                        if not seen[code >> 3] & 1 << code % 8:
                            seen[code >> 3] |= 1 << code % 8
                            found[count], count = code, count + 1
    return found[:count]
