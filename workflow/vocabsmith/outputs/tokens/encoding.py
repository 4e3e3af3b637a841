"""Texts to ids, by the fastest way that gives exactly what `tokenizers` gives."""

from functools import cached_property
from itertools import accumulate, chain

import numpy as np
import pyarrow as pa

from vocabsmith.counting.scanning.scanner import Scanner
from vocabsmith.counting.word_ids import WordIds
from vocabsmith.outputs.tokens.shares import Ids, Lengths, id_type, joined
from vocabsmith.outputs.tokens.word_cache import WordCache
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

# The library needs some hundred bytes of memory for each byte of text.
_LIBRARY_BYTES, _SCANNED_BYTES = 1 << 17, 1 << 23


class BulkEncoder:
    """Encodes many texts. Where the front end is compiled, each distinct word is encoded once."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._kind = tokenizer, id_type(len(tokenizer))
        self._scanner = scanner = Scanner(tokenizer.front_end)
        self.obstacle, model = scanner.obstacle, WordIds(tokenizer)
        self.batch_bytes = _LIBRARY_BYTES if self.obstacle else _SCANNED_BYTES
        """About how much text to give it at once."""
        added = [tokenizer.ids[token.content] for token in tokenizer.front_end.added]
        self._cache = WordCache(lambda words: model.encode(scanner.spelt(words)), added, self._kind)

    def encode(self, texts: pa.Array) -> tuple[Ids, Lengths]:
        """Return the texts' ids end to end, and how many each text has."""
        if self.obstacle:
            return self._plainly(texts)
        runs, ends = zip(*self._cache.runs(self._scanner.spans(texts)), strict=True)
        starts = accumulate(map(len, runs), initial=0)
        stops = np.concatenate([some + start for some, start in zip(ends, starts, strict=False)])
        return joined(runs), np.diff(stops, prepend=0)

    def _plainly(self, texts: pa.Array) -> tuple[Ids, Lengths]:
        rows = self._library.encode(texts.to_pylist())
        ids = np.fromiter(chain.from_iterable(rows), self._kind)
        return ids, np.fromiter(map(len, rows), np.int64)

    @cached_property
    def _library(self) -> Encoder:
        return Encoder.of(self._tokenizer)
