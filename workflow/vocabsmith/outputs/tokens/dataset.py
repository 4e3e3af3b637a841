"""A split as `datasets` saves it. Only the ids decide where its batches and files end."""

from collections.abc import Iterator
from itertools import chain, groupby, pairwise, starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.outputs.saved_datasets import describe_split
from vocabsmith.outputs.tokens.settings import Tokenize
from vocabsmith.outputs.tokens.shares import Lengths
from vocabsmith.outputs.tokens.stream import BLOCK, BlockReader, IdStream

IGNORED = -100
"""The label of a token that is not learnt."""
# 500 MB of ids, as `save_to_disk` has it.
_FILE_TOKENS = 125_000_000
_BATCH_ROWS = 1 << 12


def write_dataset(
    stream: IdStream, tokens: int, settings: Tokenize, whole_rows: Lengths | None, folder: Path
) -> None:
    """Write one row for each document; or rows of `length`, without the ids after the last; or
    the rows of `pack: whole`."""
    folder.mkdir(parents=True)
    ids, masks = BlockReader(stream.ids()), BlockReader(stream.masks() if settings.loss else ())
    rows = _cut(tokens, settings.length) if settings.length else stream.lengths()
    if whole_rows is not None:
        rows, ends = iter([whole_rows]), np.concatenate(list(stream.lengths())).cumsum()

    def batch(position: int, lengths: Lengths) -> pa.RecordBatch:
        bounds = np.append(0, lengths.cumsum())
        values = ids.take(bounds[-1]).astype(np.int32)
        columns = {"input_ids": _lists(bounds, values)}
        if settings.loss:
            columns["labels"] = _lists(bounds, np.where(masks.take(len(values)), values, IGNORED))
        if whole_rows is not None:
            first, last = np.searchsorted(ends, [position, position + len(values)])
            cuts = np.union1d(bounds, ends[first:last] - position)
            places = np.arange(len(values)) - cuts[:-1].repeat(np.diff(cuts))
            columns["position_ids"] = _lists(bounds, places)
            columns["seq_lengths"] = _lists(np.searchsorted(cuts, bounds), np.diff(cuts))
        return pa.record_batch(columns)

    drafts = []
    for number, in_file in groupby(_batches(BlockReader(rows)), lambda one: one[0] // _FILE_TOKENS):
        drafts.append(folder / str(number))
        opening = next(batches := starmap(batch, in_file))
        with pa.ipc.new_stream(str(drafts[-1]), opening.schema) as writer:
            for one in chain([opening], batches):
                writer.write_batch(one)
    files = [
        draft.rename(folder / f"data-{number:05}-of-{len(drafts):05}.arrow")
        for number, draft in enumerate(drafts)
    ]
    describe_split(folder, files)


def _lists(bounds: Lengths, values: NDArray[Any]) -> pa.ListArray:
    return pa.ListArray.from_arrays(bounds.astype(np.int32), values.astype(np.int32, copy=False))


def _cut(tokens: int, length: int) -> Iterator[Lengths]:
    rows = tokens // length
    return (np.full(min(BLOCK, rows - start), length) for start in range(0, rows, BLOCK))


def _batches(rows: BlockReader) -> Iterator[tuple[int, Lengths]]:
    """Yield how many ids come before each batch, and the lengths of its rows."""
    position = 0
    while len(lengths := rows.take(_BATCH_ROWS)):
        starts = lengths.cumsum() - lengths
        firsts = np.unique(starts // BLOCK, return_index=True)[1].tolist()
        for first, last in pairwise([*firsts, len(lengths)]):
            yield position + int(starts[first]), lengths[first:last]
        position += int(lengths.sum())
