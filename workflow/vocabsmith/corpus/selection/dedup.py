"""`dedup`: one job finds the copies in all shards, and others write each shard without them.

Two documents are taken to be the same if their 64-bit hashes and their lengths are.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.selection.sieve import sieved
from vocabsmith.corpus.shards import Shard, write_shard
from vocabsmith.pipeline.store import LargeInput
from vocabsmith.progress import progress_bar

_RECORD = np.dtype([("hash", "<u8"), ("length", "<i8"), ("position", "<i8")])
_IN_MEMORY = 4_000_000
"""About how many records are sorted at once. The others wait on disk, in parts by their hashes."""


def find_copies(shards: list[Shard], copies: Path) -> None:
    """Write a file for each shard, with the positions of its documents that came before."""
    copies.mkdir()
    bounds = [0, *accumulate(shard.documents("train") for shard in shards)]
    parts = [copies / f"part-{number}" for number in range(bounds[-1] // _IN_MEMORY + 1)]
    for path in (*parts, *(copies / str(number) for number in range(len(shards)))):
        path.touch()
    with progress_bar("Finding copies", total=bounds[-1], unit=" documents") as bar:
        for records in _records(shards):
            # So no part fills up with the copies of one document.
            is_copy = _are_copies(records)
            _add_positions(records["position"][is_copy], bounds, copies)
            owners = records["hash"] % np.uint64(len(parts))
            for owner in np.unique(owners):
                with parts[owner].open("ab") as file:
                    records[(owners == owner) & ~is_copy].tofile(file)
            bar.update(len(records))
    for part in parts:
        records = np.fromfile(part, _RECORD)
        _add_positions(records["position"][_are_copies(records)], bounds, copies)
        part.unlink()


def drop_copies(number: int, holdout: float, whole: Shard, copies: LargeInput, shard: Path) -> None:
    """Write the `number`th shard again without its copies, and only now set its holdout aside."""
    is_kept = np.ones(whole.documents("train"), np.bool_)
    is_kept[np.fromfile(copies.file(str(number)), np.int64)] = False
    log, read = ReadLog.merged([whole.listing]), 0

    def next_marks(batch: Documents) -> np.ndarray:
        nonlocal read
        return is_kept[read : (read := read + len(batch))]

    write_shard(sieved(_documents(whole), next_marks, "dedup", log), shard, holdout, None, log)


def _documents(shard: Shard) -> Iterator[Documents]:
    last = 0
    for batch in shard.read("train"):
        wholes = batch["whole"].to_numpy()
        continues, last = (np.diff(wholes, prepend=last) == 0).tolist(), wholes[-1]
        yield Documents(batch["text"], continues=continues * shard.listing.has_passages)


def _records(shards: list[Shard]) -> Iterator[np.ndarray]:
    """Yield each document's record in order, many at a time."""
    held, size, position = [], 0, 0
    for batch in (batch for shard in shards for batch in shard.read("train")):
        held.append(records := np.empty(len(batch), _RECORD))
        records["hash"], records["length"] = batch["hash"], pc.binary_length(batch["text"])
        records["position"] = np.arange(position, position := position + len(batch))
        if (size := size + len(batch)) >= _IN_MEMORY:
            yield np.concatenate(held)
            held, size = [], 0
    if held:
        yield np.concatenate(held)


def _are_copies(records: np.ndarray) -> np.ndarray:
    order = np.lexsort((records["length"], records["hash"]))
    keys, is_copy = records[["hash", "length"]][order], np.zeros(len(records), np.bool_)
    is_copy[order[1:]] = keys[1:] == keys[:-1]
    return is_copy


def _add_positions(positions: np.ndarray, bounds: list[int], folder: Path) -> None:
    """Hand out rising positions in the corpus to the files of their shards."""
    for number, (start, stop) in enumerate(pairwise(np.searchsorted(positions, bounds))):
        if start < stop:
            with (folder / str(number)).open("ab") as file:
                (positions[start:stop] - bounds[number]).tofile(file)
