"""A tokenizer's model over many words: compiled code where it is sure, and else the library."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY
from vocabsmith.counting.encoders.bpe import BpeEncoder
from vocabsmith.counting.encoders.unigram import UnigramEncoder
from vocabsmith.counting.encoders.wordpiece import WordPieceEncoder
from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

Encoded: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int64]]
"""The ids of words end to end, and how many each has."""


class WordIds:
    """Encodes many words with a tokenizer's model."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._compiled: Callable[[pa.Array], Encoded] = _nothing
        """A word that it leaves to the library has the length EMPTY."""
        if tokenizer.family == "BPE" and not (tokenizer.prefix or tokenizer.suffix):
            self._compiled = BpeEncoder(tokenizer)
        elif tokenizer.family == "Unigram":
            self._compiled = UnigramEncoder(tokenizer)
        elif tokenizer.family == "WordPiece":
            self._compiled = WordPieceEncoder(tokenizer)

    def encode(self, words: pa.Array) -> Encoded:
        ids, lengths = self._compiled(words)
        if not len(left := np.flatnonzero(lengths == EMPTY)):
            return ids, lengths
        rows, lengths[left] = self._library.encode(words.take(left).to_pylist()), 0
        places, lengths[left] = lengths.cumsum()[left], list(map(len, rows))
        found = np.fromiter(chain.from_iterable(rows), np.int32)
        return np.insert(ids, np.repeat(places, lengths[left]), found), lengths

    @cached_property
    def _library(self) -> WordEncoder:
        return WordEncoder(self._tokenizer)


def _nothing(words: pa.Array) -> Encoded:
    return np.zeros(0, np.int32), np.full(len(words), EMPTY)
