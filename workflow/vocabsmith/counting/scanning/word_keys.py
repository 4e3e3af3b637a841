"""A word as the key of a hash table: two numbers, its head and its tail."""

import numpy as np

from vocabsmith.compiling import MIX, compiled, eight_at
from vocabsmith.strings import Bytes

SHORT, LONG = 15, np.iinfo(np.int64).min
"""A word of up to SHORT bytes is its own key, with its length in the last byte. A longer one's tail
is a hash, with the bit LONG set."""
# By length: the masks of the head and of the tail, and the tail's last byte.
_MASKS = (np.tri(SHORT + 2, 32, -1, np.uint8) * np.uint8(255)).view("<i8")
_MASKS[-1, 1], _MASKS[:, 2] = 0, np.arange(SHORT + 2) << 56


@compiled
def short_key(data: Bytes, start: int, length: int) -> tuple[int, int]:
    """Return a short word's key. What it gives for a long word is no word's key."""
    kept = np.uint64(min(length, SHORT + 1))
    tail = eight_at(data, start + 8) & _MASKS[kept, 1] | _MASKS[kept, 2]
    return eight_at(data, start) & _MASKS[kept, 0], tail


@compiled
def key(data: Bytes, start: int, length: int) -> tuple[int, int]:
    if length <= SHORT:
        return short_key(data, start, length)
    tail = eight_at(data, start + length - 8) + length
    for position in range(start, start + length - 8, 8):
        tail = (tail ^ tail >> 32) * MIX + eight_at(data, position)
    return eight_at(data, start), tail | LONG


@compiled
def first_slot(slots: int, head: int, tail: int) -> int:
    """Hash a key to one of this many slots, which is a power of two."""
    mixed = head * MIX + tail
    return ((mixed ^ mixed >> 32) * MIX >> 32) & (slots - 1)


@compiled
def are_alike(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    """Compare two long words of this length."""
    differs = 0
    for step in range(0, length, 8):
        place = min(step, length - 8)
        differs |= eight_at(data, start + place) ^ eight_at(other, other_start + place)
    return not differs
