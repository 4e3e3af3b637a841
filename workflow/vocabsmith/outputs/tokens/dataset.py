"""A split as `datasets` saves it. Only the ids decide where its batches and files end."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from vocabsmith.outputs.saved_datasets import describe_split
from vocabsmith.outputs.tokens.shares import Lengths
from vocabsmith.outputs.tokens.stream import BLOCK, BlockReader, IdStream

_SCHEMA = pa.schema([("input_ids", pa.list_(pa.int32()))])
# 500 MB, as `save_to_disk` has it.
_FILE_TOKENS = 125_000_000
_BATCH_ROWS = 1 << 12


def write_dataset(stream: IdStream, tokens: int, length: int | None, folder: Path) -> None:
    """Write one row for each document; or rows of `length`, without the ids after the last."""
    folder.mkdir(parents=True)
    ids, drafts = BlockReader(stream.ids()), []
    batches = _batches(BlockReader(_packed(tokens, length) if length else stream.lengths()))
    for number, in_file in groupby(batches, lambda batch: batch[0] // _FILE_TOKENS):
        drafts.append(folder / str(number))
        with pa.ipc.new_stream(str(drafts[-1]), _SCHEMA) as writer:
            for _, lengths in in_file:
                bounds = np.append(0, lengths.cumsum()).astype(np.int32)
                rows = pa.ListArray.from_arrays(bounds, ids.take(bounds[-1]).astype(np.int32))
                writer.write_batch(pa.record_batch([rows], schema=_SCHEMA))
    files = [
        draft.rename(folder / f"data-{number:05}-of-{len(drafts):05}.arrow")
        for number, draft in enumerate(drafts)
    ]
    describe_split(folder, files)


def _packed(tokens: int, length: int) -> Iterator[Lengths]:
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
