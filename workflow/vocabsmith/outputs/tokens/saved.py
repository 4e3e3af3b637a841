"""The saved files of one split, read back by what they say of themselves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.outputs.tokens.dataset import IGNORED
from vocabsmith.outputs.tokens.flat import MASK_FILE, STARTS
from vocabsmith.outputs.tokens.loss import MASK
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
    rows: Callable[[], Iterator[NDArray[Any]]]
    """The length of each row, or of each document of a flat file."""
    masks: Callable[[], Iterator[NDArray[Any]]] | None = None
    """For each id: 1 if it is learnt, 0 if not, and anything else if its label is another id."""
    sequences: Callable[[], Iterator[NDArray[Any]]] | None = None
    """The `seq_lengths` of all rows."""
    file_tokens: Sequence[int] = ()
    """The length of each flat file."""


def open_shards(
    folder: Path, stem: str, open_one: Callable[[Path], SavedSplit]
) -> SavedSplit | None:
    """Open a split's flat files as one, with any masks. None if there is none."""
    if not (paths := sorted(folder.glob(f"{stem}*.bin"), key=lambda p: (len(p.name), p.name))):
        return None
    shards, masks = list(map(open_one, paths)), [path.with_suffix(MASK_FILE) for path in paths]
    sizes = [path.stat().st_size // shards[0].id_type.itemsize for path in paths]
    has_masks = any(map(Path.exists, masks))
    if has_masks and [mask.stat().st_size for mask in masks] != sizes:
        raise Unreadable(f"a mask of {shards[0].label} does not have a byte for each id")
    return SavedSplit(
        shards[0].label if len(shards) == 1 else shards[0].label.replace("00000", "*"),
        shards[0].id_type,
        lambda: chain.from_iterable(shard.ids() for shard in shards),
        lambda: chain.from_iterable(shard.rows() for shard in shards),
        (lambda: (b for mask in masks for b in read_blocks(mask, MASK))) if has_masks else None,
        file_tokens=sizes,
    )


def open_flat(dtype: str, path: Path) -> SavedSplit:
    kind, index = np.dtype(dtype).newbyteorder("<"), path.with_suffix(STARTS)
    starts = np.load(index, mmap_mode="r")
    if not len(starts) or starts[0]:
        raise Unreadable(f"{index.name} does not start with 0")

    def rows() -> Iterator[NDArray[Any]]:
        later = read_blocks(index, starts.dtype, starts.offset + starts.itemsize)
        ends, last = chain(later, [np.array([path.stat().st_size // kind.itemsize])]), 0
        for block in ends:
            yield np.diff(block, prepend=last)
            last = block[-1]

    return SavedSplit(path.name, kind, lambda: read_blocks(path, kind), rows)


def open_megatron(path: Path) -> SavedSplit:
    """Open an indexed pair. Raise Unreadable if its index does not hold together."""
    index, label = path.with_suffix(".idx"), f"{path.parent.name}/{path.stem}"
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
    return SavedSplit(label, kind, lambda: read_blocks(path, kind), rows)


def open_dataset(folder: Path) -> dict[str, SavedSplit]:
    """Open each split of a dataset, through the files that `datasets` names for it."""
    from datasets import load_from_disk

    def saved(name: str, split: Any) -> SavedSplit:
        files = [file["filename"] for file in split.cache_files]

        def batches() -> Iterator[pa.RecordBatch]:
            for path in files:
                with pa.OSFile(path) as file:
                    yield from pa.ipc.open_stream(file)

        def sequences() -> Iterator[NDArray[Any]]:
            for batch in batches():
                lengths = _values(batch, "seq_lengths")
                firsts = (lengths.cumsum() - lengths).repeat(lengths)
                places = np.arange(len(firsts)) - firsts
                yield lengths * np.array_equal(places, _values(batch, "position_ids"))

        return SavedSplit(
            f"{folder.name}/{name}",
            np.dtype(split.features["input_ids"].feature.dtype),
            lambda: (_values(batch, "input_ids") for batch in batches()),
            lambda: (batch["input_ids"].value_lengths().to_numpy() for batch in batches()),
            (lambda: map(_mask, batches())) if "labels" in split.features else None,
            sequences if "seq_lengths" in split.features else None,
        )

    splits = load_from_disk(str(folder), keep_in_memory=False)
    return {name: saved(name, split) for name, split in splits.items()}


def _values(batch: pa.RecordBatch, column: str) -> NDArray[Any]:
    return np.asarray(batch[column].flatten())


def _mask(batch: pa.RecordBatch) -> NDArray[Any]:
    if not batch["labels"].value_lengths().equals(batch["input_ids"].value_lengths()):
        return np.full(1, 2, MASK)
    labels = _values(batch, "labels")
    return np.select([labels == IGNORED, labels == _values(batch, "input_ids")], [0, 1], 2).astype(
        MASK
    )
