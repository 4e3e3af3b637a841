"""Cut Arrow strings into chunks, by the kinds of two neighbouring bytes."""

import string
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

# Letter, digit, punctuation, apostrophe, space, line feed, other visible character; and "unsure",
# for control characters and rare whitespace, which no rule cuts beside.
KINDS = "a0.' nou"
_UNSURE = KINDS.index("u")
_BETWEEN, _BEFORE = 1, 2


def _kind_of_byte() -> bytes:
    kinds = dict.fromkeys(map(chr, range(128, 256)), "o")
    kinds |= dict.fromkeys(string.ascii_letters, "a") | dict.fromkeys(string.digits, "0")
    kinds |= dict.fromkeys(string.punctuation, ".") | {"'": "'", " ": " ", "\n": "n"}
    return bytes(KINDS.index(kinds.get(chr(byte), "u")) for byte in range(256))


def _unsure_lengths() -> NDArray[np.uint8]:
    """By a character's first two bytes: its length if it may be whitespace, or may form one
    grapheme with a space after it; else 0."""
    whitespace = "\x85\xa0\u1680\u2000\u205f\u3000"
    joiners = "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u08e2\u0d4e\U000110bd"
    lengths = np.zeros((256, 256), np.uint8)
    for encoded in map(str.encode, whitespace + joiners):
        lengths[encoded[0], encoded[1]] = len(encoded)
    return lengths


_KIND_OF_BYTE = _kind_of_byte()
_UNSURE_LENGTHS = _unsure_lengths()


def pairs(lefts: Iterable[str], rights: Iterable[str]) -> frozenset[str]:
    return frozenset(left + right for left, right in product(lefts, rights))


@dataclass(frozen=True)
class Cuts:
    between: frozenset[str] = frozenset()
    """Pairs of kinds with a cut between the two."""
    before: frozenset[str] = frozenset()
    """Pairs of kinds with a cut before the first."""

    @cached_property
    def _flags(self) -> bytes:
        return bytes(
            _BETWEEN * (pair in self.between) + _BEFORE * (pair in self.before)
            for pair in map("".join, product(KINDS, KINDS))
        ).ljust(256, b"\0")

    def apply(self, texts: pa.Array) -> pa.Array:
        """The chunks of every text, in order. They share the texts' memory."""
        data, offsets = string_buffers(texts)
        if len(data) == 0:
            return pa.array([], pa.string())
        kinds = _kinds(data)
        pair_codes = kinds[:-1] * np.uint8(len(KINDS))
        pair_codes += kinds[1:]
        flags = np.frombuffer(bytearray(pair_codes).translate(self._flags), np.uint8)
        # The last byte of one text and the first of the next are not neighbours.
        flags[offsets[(offsets > 0) & (offsets < len(data))] - 1] = 0
        is_cut = np.zeros(len(data) + 1, np.bool_)
        is_cut[1:-1] = (flags & _BETWEEN).view(np.bool_)
        is_cut[:-2] |= flags >= _BEFORE
        is_cut[offsets] = True
        cuts = np.flatnonzero(is_cut).astype(np.int32)
        buffers = [None, pa.py_buffer(cuts), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.string(), len(cuts) - 1, buffers)


def string_buffers(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The bytes of `texts`, end to end, and where each text starts and the last one ends."""
    if len(texts) == 0:
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    texts = texts.cast(pa.large_binary())
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, 8 * texts.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return data, offsets - offsets[0]


def _kinds(data: NDArray[np.uint8]) -> NDArray[np.uint8]:
    kinds = np.frombuffer(bytearray(data).translate(_KIND_OF_BYTE), np.uint8)
    leads = np.flatnonzero(data >= 0xC2)
    lengths = _UNSURE_LENGTHS[data[leads], data[leads + 1]]
    for position in range(4):
        kinds[leads[lengths > position] + position] = _UNSURE
    return kinds
