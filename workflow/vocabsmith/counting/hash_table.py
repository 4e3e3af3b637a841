"""A table from whole numbers to whole numbers, for compiled code. Rows are (key, value)."""

import numpy as np
from numpy.typing import NDArray

from vocabsmith.compiling import compiled

EMPTY = -1
_MIX = 0x2545F4914F6CDD1D


def empty_table(most_keys: int) -> NDArray[np.int64]:
    return np.full((1 << (most_keys * 3 // 2 + 1).bit_length(), 2), EMPTY, np.int64)


@compiled
def slot_of(table: NDArray[np.int64], key: int) -> int:
    """The row that has `key`, or the empty one where it would go."""
    mask = len(table) - 1
    slot = (key * _MIX >> 32) & mask
    while table[slot, 0] != key and table[slot, 0] != EMPTY:
        slot = (slot + 1) & mask
    return slot
