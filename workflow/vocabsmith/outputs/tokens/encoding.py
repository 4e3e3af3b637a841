"""Texts to ids, by the fastest way that gives exactly what `tokenizers` gives."""

from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from vocabsmith.counting.scanning.scanner import Scanner
from vocabsmith.counting.scanning.spans import SpanBatch
from vocabsmith.counting.scanning.word_index import eights_of
from vocabsmith.counting.word_ids import WordIds
from vocabsmith.outputs.tokens.shares import Lengths
from vocabsmith.outputs.tokens.word_cache import Ids, cached_ids, empty_cache, with_missed
from vocabsmith.strings import grown
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

# The library needs some hundred bytes of memory for each byte of text.
_LIBRARY_BYTES, _SCANNED_BYTES = 1 << 17, 1 << 21
_REMEMBERED_BYTES = 100 << 20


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
        self._known, self._cache = self._scanner.first_word, empty_cache()

    def encode(self, texts: pa.Array) -> tuple[Ids, Lengths]:
        """Return the texts' ids end to end, and how many each text has."""
        if self.obstacle:
            return self._plainly(texts)
        ids, lengths = zip(*map(self._by_words, self._scanner.spans(texts)), strict=True)
        return np.concatenate(ids), np.concatenate(lengths)

    def _by_words(self, batch: SpanBatch) -> tuple[Ids, Lengths]:
        eights = eights_of(batch.data)
        cached, missed, places = cached_ids(self._cache, eights, batch.spans)
        numbers = self._numbered(batch.with_spans(spans := batch.spans[missed]))
        known = self._ids, self._bounds
        ids, ends = with_missed(self._cache, eights, spans, numbers, places, cached, *known)
        return ids, np.diff(ends, prepend=0)

    def _numbered(self, batch: SpanBatch) -> Ids:
        """Return each word's number, and encode those that are new."""
        if self._scanner.index.nbytes > _REMEMBERED_BYTES:
            self._scanner.forget()
            self._known = self._scanner.first_word
        numbers = self._scanner.index.add(batch)
        ids, lengths = self._model.encode(self._scanner.words(self._known))
        used, first, self._known = self._bounds[self._known], self._known, self._scanner.index.size
        self._ids = grown(self._ids, used + len(ids))
        self._bounds = grown(self._bounds, self._known + 1)
        self._ids[used : used + len(ids)] = ids
        self._bounds[first + 1 : self._known + 1] = used + lengths.cumsum()
        return numbers

    def _plainly(self, texts: pa.Array) -> tuple[Ids, Lengths]:
        rows = self._library.encode(texts.to_pylist())
        ids = np.fromiter(chain.from_iterable(rows), np.int32)
        return ids, np.fromiter(map(len, rows), np.int64)

    @cached_property
    def _library(self) -> Encoder:
        return Encoder.of(self._tokenizer)
