"""Flat files of ids: nanoGPT's and Megatron's, in shards, each with its index and its mask."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import write_array_header_1_0

from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.tokens.shares import LENGTH, Lengths
from vocabsmith.outputs.tokens.stream import BlockReader, IdStream, read_blocks

STARTS, MASK_FILE = ".starts.npy", ".mask"
WriteIndex = Callable[[Callable[[], Iterator[Lengths]], int, Path], None]
"""Takes the documents' lengths, their number, and the path of their ids."""


@dataclass(frozen=True)
class FlatFile:
    name: str
    documents: int
    tokens: int


def flat_files(stem: str, lengths: Iterable[Lengths], most: int | None) -> list[FlatFile]:
    """Divide a split's documents among files of at most `most` tokens."""
    sizes = [[0, 0]]
    for block in lengths:
        if most and block.max() > most:
            raise VocabsmithError(
                f"tokenize.shard_tokens is {most:,}, but a document has {block.max():,} tokens. "
                "Raise it or, if that is a plain file, set the corpus's `document`."
            )
        ends, done = np.append(0, block.cumsum()), 0
        while True:
            room = most - sizes[-1][1] if most else ends[-1]
            stop = int(np.searchsorted(ends, ends[done] + room, "right")) - 1
            sizes[-1] = [sizes[-1][0] + stop - done, sizes[-1][1] + int(ends[stop] - ends[done])]
            if (done := stop) == len(block):
                break
            sizes.append([0, 0])
    names = (f"{stem}-{number:05}.bin" if most else f"{stem}.bin" for number in range(len(sizes)))
    return [FlatFile(name, *size) for name, size in zip(names, sizes, strict=True)]


def write_flat(
    stream: IdStream,
    files: list[FlatFile],
    lengths: Path,
    folder: Path,
    kind: np.dtype[Any],
    write_index: WriteIndex,
    *,
    has_masks: bool,
) -> None:
    """Write a split's ids as `kind`. The file `lengths` has those of its documents."""
    folder.mkdir(exist_ok=True)
    ids, masks, first = BlockReader(stream.ids()), has_masks and BlockReader(stream.masks()), 0
    for file in files:
        with (path := folder / file.name).open("wb") as out:
            out.writelines(some.astype(kind, copy=False).data for some in ids.blocks(file.tokens))
        if masks:
            with path.with_suffix(MASK_FILE).open("wb") as out:
                out.writelines(some.data for some in masks.blocks(file.tokens))
        own = partial(read_blocks, lengths, LENGTH, first * LENGTH.itemsize, file.documents)
        write_index(own, file.documents, path)
        first += file.documents


def write_starts(lengths: Callable[[], Iterator[Lengths]], documents: int, ids: Path) -> None:
    """Write where each document starts, as a file for `np.load`."""
    header = {"descr": LENGTH.str, "fortran_order": False, "shape": (documents,)}
    with ids.with_suffix(STARTS).open("wb") as file:
        write_array_header_1_0(file, header)
        file.writelines(starts.astype(LENGTH).data for starts, _ in bounds(lengths()))


def bounds(lengths: Iterable[Lengths]) -> Iterator[tuple[Lengths, Lengths]]:
    """Yield where documents start and stop among the ids, a block at a time."""
    position = 0
    for block in lengths:
        stops = position + block.cumsum(dtype=np.int64)
        yield stops - block, stops
        position = int(stops[-1])
