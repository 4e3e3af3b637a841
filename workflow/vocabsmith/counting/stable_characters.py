"""Split byte-level chunks with Python's `re`, where every character is a stable one.

The real front end takes ten times as long per chunk, mostly to track offsets. The characters here
have had the same category in every version of Unicode, and NFC leaves them as they are.
"""

import re
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.counting.cutting import string_buffers
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET

LETTERS = "A-Za-zÀ-ÖØ-öø-žΑ-Ρα-ωЀ-џぁ-ゖァ-ヺ一-龥가-힣"
MARKS = "!-/:-@[-`{-~¡«°»¿–—‘’“”„…、。（），：；？！"
_SPACES = r" \t\n\r"
_SPELT = [character.encode() for character in BYTE_LEVEL_ALPHABET]
_SPELT_BYTES = np.array([list(spelt.ljust(2, b"\0")) for spelt in _SPELT], np.uint8)
_SPELT_LENGTHS = np.array(list(map(len, _SPELT)), np.uint8)


class StableSplitter:
    def __init__(self, pattern: str) -> None:
        """`pattern` may use \\p{L} and \\p{N} only as the well-known split patterns do."""
        pattern = pattern.replace(r"\p{L}\p{N}]", f"{LETTERS}0-9]")
        pattern = pattern.replace(r"\p{L}", f"[{LETTERS}]").replace(r"\p{N}", "[0-9]")
        self._find_words = re.compile(pattern, re.ASCII).findall

    def can_split(self, chunks: pa.Array) -> pa.Array:
        marks = MARKS.replace("[", r"\[")
        return pc.match_substring_regex(chunks, f"^[{LETTERS}0-9{marks}{_SPACES}]+$")

    def split(
        self, chunks: pa.Array, counts: NDArray[np.int64]
    ) -> tuple[pa.Array, NDArray[np.int64]]:
        """The words of all chunks, each with its chunk's count."""
        found = list(map(self._find_words, chunks.to_pylist()))
        words = pa.array(list(chain.from_iterable(found)), pa.large_string())
        return _spelt_in_bytes(words), np.repeat(counts, list(map(len, found)))


def _spelt_in_bytes(words: pa.Array) -> pa.Array:
    data, offsets = string_buffers(words)
    padded = _SPELT_BYTES[data].ravel()
    ends = np.concatenate([[0], _SPELT_LENGTHS[data].cumsum(dtype=np.int64)])
    buffers = [None, pa.py_buffer(ends[offsets]), pa.py_buffer(padded[padded != 0])]
    return pa.Array.from_buffers(pa.large_string(), len(words), buffers)
