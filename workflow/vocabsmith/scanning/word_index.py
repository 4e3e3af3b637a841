"""Number the distinct words, and count them, in a hash table of compiled code."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import MIX, compiled
from vocabsmith.scanning.pieces import PADDING, START, STOP, TAG, TEXT, Pieces, Spans
from vocabsmith.strings import Bytes, grown, strings_of

_FIRST_SLOTS = 1 << 12
_KEY, _NUMBER = range(2)
_LONG = np.iinfo(np.int64).min
"""A word under eight bytes is its own key. A longer one's key is a hash with this bit set."""


class WordIndex:
    """The first numbers are the tags of spans that are not text. Their words are empty."""

    def __init__(self, tags: int) -> None:
        self.size = tags
        self._slots = np.zeros((_FIRST_SLOTS, 2), np.int64)
        self._pool = np.zeros(PADDING, np.uint8)
        self._offsets, self._counts = np.zeros(tags + 1, np.int64), np.zeros(tags, np.int64)

    @property
    def counts(self) -> NDArray[np.int64]:
        return self._counts[: self.size]

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + 16 * self.size + int(self._offsets[self.size])

    def words(self, first: int) -> pa.Array:
        """From that number on."""
        return strings_of(self._pool, self._offsets[first : self.size + 1])

    def add(self, pieces: Pieces) -> NDArray[np.int32]:
        """Each span's number."""
        spans, numbers, done = pieces.spans, np.empty(len(pieces.spans), np.int32), 0
        self._pool = grown(self._pool, self._offsets[self.size] + len(pieces.data))
        self._offsets = grown(self._offsets, self.size + len(spans) + 1)
        self._counts = grown(self._counts, self.size + len(spans))
        text = pieces.data, _eights(pieces.data), spans, numbers
        words = self._pool, _eights(self._pool), self._offsets, self._counts
        while done < len(spans):
            if 2 * self.size >= len(self._slots):
                self._slots = _rehashed(self._slots, np.zeros((2 * len(self._slots), 2), np.int64))
            done, self.size = _add(*text, *words, self._slots, done, self.size)
        return numbers


def _eights(data: Bytes) -> NDArray[np.int64]:
    """The eight bytes from each place, as one number."""
    return np.ndarray((len(data) - 7,), "<i8", data, strides=(1,))


@compiled
def _first_slot(slots: NDArray[np.int64], key: int) -> np.uint32:
    return np.uint32(((key ^ key >> 29) * MIX >> 32) & (len(slots) - 1))


@compiled
def _rehashed(slots: NDArray[np.int64], larger: NDArray[np.int64]) -> NDArray[np.int64]:
    for row in range(len(slots)):
        key = slots[row, _KEY]
        if key:
            slot = _first_slot(larger, key)
            while larger[slot, _KEY]:
                slot = np.uint32((slot + 1) & (len(larger) - 1))
            larger[slot, _KEY], larger[slot, _NUMBER] = key, slots[row, _NUMBER]
    return larger


@compiled
def _add(
    data: Bytes,
    eights: NDArray[np.int64],
    spans: Spans,
    numbers: NDArray[np.int32],
    pool: Bytes,
    pool_eights: NDArray[np.int64],
    offsets: NDArray[np.int64],
    counts: NDArray[np.int64],
    slots: NDArray[np.int64],
    first_row: int,
    size: int,
) -> tuple[int, int]:
    """Stops when the table is half full. Returns the rows that are done, and the new size."""
    for row in range(first_row, len(spans)):
        at = np.uint32(row)
        start, length = int(spans[at, START]), int(spans[at, STOP] - spans[at, START])
        number = int(spans[at, TAG])
        if number == TEXT:
            if 2 * size >= len(slots):
                return row, size
            key = eights[np.uint32(start)] & (1 << 8 * (length & 7)) - 1 | length << 56
            if length >= 8:
                key = eights[np.uint32(start + length - 8)] + length
                for position in range(start, start + length - 8, 8):
                    key = (key ^ key >> 32) * MIX + eights[np.uint32(position)]
                key |= _LONG
            slot = _first_slot(slots, key)
            while slots[slot, _KEY] and number == TEXT:
                if slots[slot, _KEY] == key:
                    number = slots[slot, _NUMBER]
                    if length >= 8:
                        held = offsets[np.uint32(number)]
                        differs = offsets[np.uint32(number + 1)] - held - length
                        if not differs:
                            differs = eights[start + length - 8] ^ pool_eights[held + length - 8]
                            for step in range(0, length - 8, 8):
                                differs |= eights[start + step] ^ pool_eights[held + step]
                        number = TEXT if differs else number
                if number == TEXT:
                    slot = np.uint32((slot + 1) & (len(slots) - 1))
            if number == TEXT:
                slots[slot, _KEY], slots[slot, _NUMBER], number = key, size, size
                for step in range(length):
                    pool[offsets[size] + step] = data[start + step]
                offsets[size + 1] = offsets[size] + length
                size += 1
        numbers[at] = number
        counts[np.uint32(number)] += 1
    return len(spans), size
