"""What reading a corpus gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa

from vocabsmith.config.corpus import Content

__all__ = ["Content", "Documents", "ReadLog"]


@dataclass
class Documents:
    """One batch: valid UTF-8, no nulls and no empty documents."""

    texts: pa.LargeStringArray
    ids: pa.LargeListArray | None = None
    """For a corpus of `input_ids`: the ids as they stand (int32), of which `texts` is the text."""

    def __len__(self) -> int:
        return len(self.texts)

    @classmethod
    def of(cls, texts: Sequence[str], ids: Sequence[Sequence[int]] | None = None) -> Self:
        """Raises UnicodeEncodeError if a text holds a lone surrogate."""
        # From buffers, because pa.array imports pandas.
        encoded = list(map(str.encode, texts))
        strings = pa.LargeStringArray.from_buffers(
            len(encoded), _offsets(encoded), pa.py_buffer(b"".join(encoded))
        )
        if ids is None:
            return cls(strings)
        flat = np.fromiter(chain.from_iterable(ids), np.int32)
        values = pa.Array.from_buffers(pa.int32(), len(flat), [None, pa.py_buffer(flat)])
        lists = pa.Array.from_buffers(
            pa.large_list(pa.int32()), len(ids), [None, _offsets(ids)], children=[values]
        )
        return cls(strings, lists)


def _offsets(items: Sequence[Any]) -> pa.Buffer:
    lengths = np.fromiter(chain([0], map(len, items)), np.int64, len(items) + 1)
    return pa.py_buffer(lengths.cumsum())


@dataclass
class ReadLog:
    """What the report should say about how a corpus was read."""

    notes: list[str] = field(default_factory=list)
    skipped_rows: int = 0

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
