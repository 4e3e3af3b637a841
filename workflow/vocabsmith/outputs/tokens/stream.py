"""One split's ids, read from its encoded shares a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocabsmith.outputs.tokens.order import Segment, SegmentPart
from vocabsmith.outputs.tokens.shares import EncodedShare, Lengths

BLOCK = 1 << 20
"""How many numbers are in memory at once."""


@dataclass(frozen=True)
class IdStream:
    """One split's ids, which can be read any number of times."""

    segments: list[Segment]
    all_shares: Sequence[EncodedShare]
    id_type: np.dtype[Any]

    def lengths(self) -> Iterator[Lengths]:
        """Yield the length of each document, with the tokens around it."""
        position = last_end = 0
        for encoded, part in self._shares():
            if len(ends := position + encoded.ends(part)):
                yield np.diff(ends, prepend=last_end)
                last_end = int(ends[-1])
            position += encoded.ids_file(part).stat().st_size // self.id_type.itemsize

    def ids(self) -> Iterator[NDArray[Any]]:
        for encoded, part in self._shares():
            yield from read_blocks(encoded.ids_file(part), self.id_type)

    def _shares(self) -> Iterator[tuple[EncodedShare, SegmentPart]]:
        return (
            (self.all_shares[at], segment.part)
            for segment in self.segments
            for at in segment.encoded_shares
        )


def read_blocks(
    path: Path, kind: np.dtype[Any], start: int = 0, count: int = 1 << 62
) -> Iterator[NDArray[Any]]:
    """Yield up to `count` numbers from the byte `start`. A memory map would hold the whole file."""
    with path.open("rb") as file:
        file.seek(start)
        while len(block := np.fromfile(file, kind, min(count, BLOCK))):
            count -= len(block)
            yield block


class BlockReader:
    """Hands out the numbers of some blocks in any amounts."""

    def __init__(self, blocks: Iterable[NDArray[Any]]) -> None:
        self._blocks = iter(blocks)
        self._left: NDArray[Any] = np.zeros(0, np.uint8)

    def take(self, count: int) -> NDArray[Any]:
        """Return the next `count` numbers, or all that are left."""
        held, size = [self._left], len(self._left)
        while size < count and (block := next(self._blocks, None)) is not None:
            held.append(block)
            size += len(block)
        joined = np.concatenate(held) if len(held) > 1 else self._left
        self._left = joined[count:]
        return joined[:count]
