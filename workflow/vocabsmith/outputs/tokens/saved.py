"""The saved files of one split, read back by what they say of themselves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.outputs.tokens.megatron import HEADER, ID_TYPES, SIGNATURE
from vocabsmith.outputs.tokens.stream import BLOCK, BlockReader, read_blocks


class Unreadable(Exception):
    """What is wrong with a saved file."""


@dataclass(frozen=True)
class SavedSplit:
    """One split in one format, ready to be read a block at a time."""

    label: str
    id_type: np.dtype[Any]
    ids: Callable[[], Iterator[NDArray[Any]]]
    rows: Callable[[], Iterator[NDArray[Any]]] | None = None
    """The length of each row, where the format has rows."""


def open_flat(path: Path, dtype: str) -> SavedSplit:
    kind = np.dtype(dtype).newbyteorder("<")
    return SavedSplit(path.name, kind, lambda: read_blocks(path, kind))


def open_megatron(prefix: Path) -> SavedSplit:
    """Open an indexed pair. Raise Unreadable if its index does not hold together."""
    index, label = prefix.with_suffix(".idx"), f"{prefix.parent.name}/{prefix.name}"
    with index.open("rb") as file:
        signature, version, code, count, bounds = HEADER.unpack(file.read(HEADER.size))
    is_whole = bounds == count + 1 and index.stat().st_size == HEADER.size + 12 * count + 8 * bounds
    if (signature, version) != (SIGNATURE, 1) or code not in ID_TYPES or not is_whole:
        raise Unreadable(f"{label}.idx has a wrong header")
    kind, wide = ID_TYPES[code], np.dtype("<i8")

    def rows() -> Iterator[NDArray[Any]]:
        return read_blocks(index, np.dtype("<i4"), HEADER.size, count)

    pointers, position = BlockReader(read_blocks(index, wide, HEADER.size + 4 * count, count)), 0
    for lengths in rows():
        ends = position + lengths.cumsum(dtype=np.int64) * kind.itemsize
        if not np.array_equal(pointers.take(len(lengths)), np.append(position, ends[:-1])):
            raise Unreadable(f"{label}.idx does not point to where its sequences start")
        position = int(ends[-1])
    for number, block in enumerate(read_blocks(index, wide, HEADER.size + 12 * count)):
        if not np.array_equal(block, np.arange(len(block)) + number * BLOCK):
            raise Unreadable(f"{label}.idx does not have one sequence for each document")
    return SavedSplit(label, kind, lambda: read_blocks(prefix.with_suffix(".bin"), kind), rows)


def open_dataset(folder: Path) -> dict[str, SavedSplit]:
    """Open each split of a dataset, through the files that `datasets` names for it."""
    from datasets import load_from_disk

    def saved(name: str, split: Any) -> SavedSplit:
        files = [file["filename"] for file in split.cache_files]

        def columns() -> Iterator[pa.ListArray]:
            for path in files:
                with pa.OSFile(path) as file:
                    yield from (batch["input_ids"] for batch in pa.ipc.open_stream(file))

        return SavedSplit(
            f"{folder.name}/{name}",
            np.dtype(split.features["input_ids"].feature.dtype),
            lambda: (column.flatten().to_numpy() for column in columns()),
            lambda: (column.value_lengths().to_numpy() for column in columns()),
        )

    splits = load_from_disk(str(folder), keep_in_memory=False)
    return {name: saved(name, split) for name, split in splits.items()}
