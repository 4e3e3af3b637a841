"""Megatron's indexed pair: bare ids, and an index in which each document is one sequence."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from vocabsmith.outputs.tokens.stream import BLOCK, IdStream

HEADER = struct.Struct("<9sQBQQ")
"""The signature, the version, the type of the ids, the sequences, and the document boundaries."""
SIGNATURE = b"MMIDIDX\0\0"
ID_TYPES: dict[int, np.dtype[Any]] = {8: np.dtype("<u2"), 4: np.dtype("<i4")}


def write_megatron(stream: IdStream, documents: int, vocabulary_size: int, prefix: Path) -> None:
    """Write `prefix.bin` and `prefix.idx`."""
    # Megatron's own preprocessing changes type here, a little short of 2 ** 16.
    code = 8 if vocabulary_size < 65_500 else 4
    prefix.parent.mkdir(exist_ok=True)
    with prefix.with_suffix(".bin").open("wb") as file:
        file.writelines(ids.astype(ID_TYPES[code]).data for ids in stream.ids())
    with prefix.with_suffix(".idx").open("wb") as file:
        file.write(HEADER.pack(SIGNATURE, 1, code, documents, documents + 1))
        file.writelines(lengths.astype("<i4").data for lengths in stream.lengths())
        position = 0
        for lengths in stream.lengths():
            sizes = lengths * ID_TYPES[code].itemsize
            file.write((position + sizes.cumsum() - sizes).astype("<i8").data)
            position += int(sizes.sum())
        for start in range(0, documents + 1, BLOCK):
            file.write(np.arange(start, min(start + BLOCK, documents + 1), dtype="<i8").data)
