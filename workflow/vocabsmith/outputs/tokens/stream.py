"""One split's ids, read from its pieces a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocabsmith.outputs.tokens.order import Run, RunPart
from vocabsmith.outputs.tokens.shares import Lengths, Piece

BLOCK = 1 << 20
"""How many numbers are in memory at once."""


@dataclass(frozen=True)
class Stream:
    runs: list[Run]
    all_pieces: Sequence[Piece]
    id_type: np.dtype[Any]

    def lengths(self) -> Iterator[Lengths]:
        """Of each document, with the tokens around it."""
        position = last_end = 0
        for piece, part in self._pieces():
            if len(ends := position + piece.ends(part)):
                yield np.diff(ends, prepend=last_end)
                last_end = int(ends[-1])
            position += piece.ids_file(part).stat().st_size // self.id_type.itemsize

    def ids(self) -> Iterator[NDArray[Any]]:
        for piece, part in self._pieces():
            yield from read_blocks(piece.ids_file(part), self.id_type)

    def _pieces(self) -> Iterator[tuple[Piece, RunPart]]:
        return ((self.all_pieces[at], run.part) for run in self.runs for at in run.pieces)


def read_blocks(
    path: Path, kind: np.dtype[Any], start: int = 0, count: int = 1 << 62
) -> Iterator[NDArray[Any]]:
    """Up to `count` numbers, from the byte `start`. A memory map would keep the file in memory."""
    with path.open("rb") as file:
        file.seek(start)
        while len(block := np.fromfile(file, kind, min(count, BLOCK))):
            count -= len(block)
            yield block


class Taker:
    """Hands out the numbers of some blocks in any amounts."""

    def __init__(self, blocks: Iterable[NDArray[Any]]) -> None:
        self._blocks = iter(blocks)
        self._left: NDArray[Any] = np.zeros(0, np.uint8)

    def take(self, count: int) -> NDArray[Any]:
        """Fewer only at the end."""
        held, size = [self._left], len(self._left)
        while size < count and (block := next(self._blocks, None)) is not None:
            held.append(block)
            size += len(block)
        joined = np.concatenate(held) if len(held) > 1 else self._left
        self._left = joined[count:]
        return joined[:count]
