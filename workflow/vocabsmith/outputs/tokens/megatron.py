"""Megatron's indexed pair: bare ids, and an index in which each document is one sequence."""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vocabsmith.outputs.tokens.flat import bounds
from vocabsmith.outputs.tokens.shares import Lengths
from vocabsmith.outputs.tokens.stream import BLOCK

HEADER = struct.Struct("<9sQBQQ")
"""The signature, the version, the type of the ids, the sequences, and the document boundaries."""
SIGNATURE = b"MMIDIDX\0\0"
ID_TYPES: dict[int, np.dtype[Any]] = {8: np.dtype("<u2"), 4: np.dtype("<i4")}


def type_code(vocabulary_size: int) -> int:
    # Megatron's own preprocessing changes type here, a little short of 2 ** 16.
    return 8 if vocabulary_size < 65_500 else 4


def write_megatron_index(
    code: int, lengths: Callable[[], Iterator[Lengths]], documents: int, ids: Path
) -> None:
    with ids.with_suffix(".idx").open("wb") as file:
        file.write(HEADER.pack(SIGNATURE, 1, code, documents, documents + 1))
        file.writelines(block.astype("<i4").data for block in lengths())
        for starts, _ in bounds(lengths()):
            file.write((starts * ID_TYPES[code].itemsize).astype("<i8").data)
        for start in range(0, documents + 1, BLOCK):
            file.write(np.arange(start, min(start + BLOCK, documents + 1), dtype="<i8").data)
