"""Texts to ids, by the fastest way that gives exactly what `tokenizers` gives."""

from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import compiled
from vocabsmith.counting.scanning.scanner import Scanner
from vocabsmith.counting.scanning.spans import END_OF_TEXT
from vocabsmith.counting.word_ids import WordIds
from vocabsmith.outputs.tokens.shares import Lengths
from vocabsmith.strings import grown
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

Ids = NDArray[np.int32]

# The library needs some hundred bytes of memory for each byte of text.
_LIBRARY_BYTES, _SCANNED_BYTES = 1 << 17, 1 << 23
_REMEMBERED_BYTES = 100 << 20
_COPIED = 4
"""So many ids are copied for any word, needed or not, which spares most words a branch."""


class BulkEncoder:
    """Encodes many texts. Where the front end is compiled, each distinct word is encoded once."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, front_end = tokenizer, tokenizer.front_end
        self._scanner, self._model = Scanner(front_end), WordIds(tokenizer)
        self.obstacle = self._scanner.obstacle
        self.batch_bytes = _LIBRARY_BYTES if self.obstacle else _SCANNED_BYTES
        """About how much text to give it at once."""
        self._ids = np.array([tokenizer.ids[token.content] for token in front_end.added], np.int32)
        self._bounds = np.concatenate([[0], np.arange(len(self._ids) + 1)])
        """Where in `_ids` those of each of the scanner's numbers start. A text's end has none."""
        self._known = self._scanner.first_word

    def encode(self, texts: pa.Array) -> tuple[Ids, Lengths]:
        """Return the texts' ids end to end, and how many each text has."""
        return self._plainly(texts) if self.obstacle else self._by_words(texts)

    def _by_words(self, texts: pa.Array) -> tuple[Ids, Lengths]:
        if self._scanner.index.nbytes > _REMEMBERED_BYTES:
            self._scanner.forget()
            self._known = self._scanner.first_word
        numbers = np.concatenate(list(self._scanner.scan(texts)))
        ids, lengths = self._model.encode(self._scanner.words(self._known))
        used, first, self._known = self._bounds[self._known], self._known, self._scanner.index.size
        self._ids, self._bounds = (
            grown(self._ids, used + len(ids) + _COPIED),
            grown(self._bounds, self._known + 1),
        )
        self._ids[used : used + len(ids)] = ids
        self._bounds[first + 1 : self._known + 1] = used + lengths.cumsum()
        ids, ends = _gathered(numbers, self._ids, self._bounds, len(texts))
        return ids, np.diff(ends, prepend=0)

    def _plainly(self, texts: pa.Array) -> tuple[Ids, Lengths]:
        rows = self._library.encode(texts.to_pylist())
        ids = np.fromiter(chain.from_iterable(rows), np.int32)
        return ids, np.fromiter(map(len, rows), np.int64)

    @cached_property
    def _library(self) -> Encoder:
        return Encoder.of(self._tokenizer)


@compiled
def _gathered(
    numbers: NDArray[np.int32], ids: Ids, bounds: NDArray[np.int64], texts: int
) -> tuple[Ids, NDArray[np.int64]]:
    """Return the ids of the words with these numbers, and where each text ends in them."""
    count = text = 0
    for number in numbers:
        count += bounds[np.uint32(number + 1)] - bounds[np.uint32(number)]
    found, ends, count = np.empty(count + _COPIED, np.int32), np.empty(texts, np.int64), 0
    for number in numbers:
        start, stop = bounds[np.uint32(number)], bounds[np.uint32(number + 1)]
        for step in range(_COPIED):
            found[np.uint64(count + step)] = ids[np.uint64(start + step)]
        for step in range(_COPIED, stop - start):
            found[np.uint64(count + step)] = ids[np.uint64(start + step)]
        count += stop - start
        if number == END_OF_TEXT:
            ends[text] = count
            text += 1
    return found[:count], ends
