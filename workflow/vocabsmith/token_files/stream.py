"""One split's ids, read from its pieces a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocabsmith.corpus import Part
from vocabsmith.token_files.order import Run
from vocabsmith.token_files.pieces import Lengths, Piece

BLOCK = 1 << 20
"""How many numbers are in memory at once."""


@dataclass(frozen=True)
class Stream:
    runs: list[Run]
    all_pieces: Sequence[Piece]
    id_type: np.dtype[Any]

    def lengths(self) -> Iterator[Lengths]:
        """Of each document, with its end-of-text token."""
        return (lengths for _, _, _, lengths in self._stretches())

    def ids(self) -> Iterator[NDArray[Any]]:
        for piece, part, first, lengths in self._stretches():
            start = first * self.id_type.itemsize
            yield from read_blocks(piece.ids_file(part), self.id_type, start, int(lengths.sum()))

    def _stretches(self) -> Iterator[tuple[Piece, Part, int, Lengths]]:
        """What each run has in each piece: how many ids come before, and its documents' lengths."""
        for run in self.runs:
            start, stop = run.documents.start, run.documents.stop
            for piece in (self.all_pieces[position] for position in run.pieces):
                lengths = piece.lengths(run.part)
                if len(own := lengths[start:stop]):
                    yield piece, run.part, int(lengths[:start].sum()), own
                start, stop = max(start - len(lengths), 0), max(stop - len(lengths), 0)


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
