"""One split's ids, read from its encoded shares a block at a time."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocabsmith.outputs.tokens.loss import MASK, Mask
from vocabsmith.outputs.tokens.order import Segment
from vocabsmith.outputs.tokens.shares import EncodedShare, Lengths, joined

BLOCK = 1 << 20
"""How many numbers are in memory at once."""
_DOCUMENTS, _MOST_OPEN_FILES = 1 << 16, 200


@dataclass(frozen=True)
class IdStream:
    """One split's ids, which can be read any number of times."""

    segments: list[Segment]
    all_shares: Sequence[EncodedShare]
    id_type: np.dtype[Any]
    order: NDArray[np.int64] | None = None
    """The documents to read, by their positions in the segments. By default all, as they stand."""

    def lengths(self) -> Iterator[Lengths]:
        """Yield the length of each document, with the tokens around it."""
        if self.order is None:
            return self._stored_lengths()
        return (self.all_lengths[some] for some in _in_blocks(self.order))

    def ids(self) -> Iterator[NDArray[Any]]:
        return self._read(self._id_files, self.id_type)

    def masks(self) -> Iterator[Mask]:
        """Yield a 1 for each token that is learnt. All of a plain text's are."""
        files = [
            self.all_shares[at].mask_file(one.part) if one.shard.listing.marked_roles else None
            for one, at in self._shares()
        ]
        return self._read(files, MASK)

    @cached_property
    def all_lengths(self) -> Lengths:
        """The length of each document of the segments, whatever `order` says."""
        return np.concatenate(list(self._stored_lengths()))

    def _stored_lengths(self) -> Iterator[Lengths]:
        last_end = 0
        for (segment, at), position in zip(self._shares(), self._bounds, strict=False):
            if len(ends := position + self.all_shares[at].ends(segment.part)):
                yield np.diff(ends, prepend=last_end)
                last_end = int(ends[-1])

    def _shares(self) -> Iterator[tuple[Segment, int]]:
        return ((segment, at) for segment in self.segments for at in segment.encoded_shares)

    @cached_property
    def _id_files(self) -> list[Path]:
        return [self.all_shares[at].ids_file(segment.part) for segment, at in self._shares()]

    @cached_property
    def _bounds(self) -> list[int]:
        """Where each file starts among all the ids, and then where the last one ends."""
        return [0, *accumulate(f.stat().st_size // self.id_type.itemsize for f in self._id_files)]

    def _spans(self) -> Iterator[tuple[int, int]]:
        if self.order is None:
            yield 0, self._bounds[-1]
            return
        ends = self.all_lengths.cumsum()
        for some in _in_blocks(self.order):
            starts = ends[some] - self.all_lengths[some]
            yield from zip(starts.tolist(), ends[some].tolist(), strict=True)

    def _read(self, files: Sequence[Path | None], kind: np.dtype[Any]) -> Iterator[NDArray[Any]]:
        """Read the spans from files with a number for each token. None stands for one of ones."""
        bounds, width, held, size = self._bounds, kind.itemsize, [], 0
        opened: dict[int, int] = {}
        with ExitStack() as closing:
            for start, stop in self._spans():
                while start < stop:
                    at = bisect_right(bounds, start) - 1
                    count = min(stop - start, bounds[at + 1] - start, BLOCK - size)
                    if (path := files[at]) and at not in opened:
                        if len(opened) == _MOST_OPEN_FILES:
                            closing.close()
                            opened.clear()
                        opened[at] = closing.enter_context(path.open("rb", 0)).fileno()
                    place = count * width, (start - bounds[at]) * width
                    held.append(os.pread(opened[at], *place) if path else b"\1" * count)
                    start, size = start + count, size + count
                    if size == BLOCK:
                        yield np.frombuffer(b"".join(held), kind)
                        held, size = [], 0
        if size:
            yield np.frombuffer(b"".join(held), kind)


def _in_blocks(numbers: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    return (numbers[start : start + _DOCUMENTS] for start in range(0, len(numbers), _DOCUMENTS))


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
        taken, self._left = np.split(joined(held), [count])
        return taken

    def blocks(self, count: int) -> Iterator[NDArray[Any]]:
        """Yield the next `count` numbers, without joining them."""
        while count:
            if not len(self._left):
                self._left = next(self._blocks)
            block, self._left = self._left[:count], self._left[count:]
            count -= len(block)
            yield block
