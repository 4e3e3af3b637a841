"""Count words by running the real front end over whole texts. Exact for any tokenizer."""

from collections import Counter
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.counting.groups import equal_count_groups
from vocabsmith.counting.tally import Tally
from vocabsmith.counting.words import WORD_SCHEMA, word_table
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd


class PlainCounter:
    def __init__(self, front_end: FrontEnd) -> None:
        self.method = "plain"
        self._splitter = WordSplitter(front_end)
        self._words = Tally()
        self._added: Counter[str] = Counter()

    def add(self, texts: pa.Array) -> None:
        self._split(texts, np.ones(len(texts), np.int64))

    def table(self) -> pa.Table:
        words, counts = self._words.totals()
        rows = pa.table([words, counts, np.zeros(len(words), np.bool_)], schema=WORD_SCHEMA)
        return pa.concat_tables([rows, word_table({}, self._added)])

    def _split(self, texts: pa.Array, counts: NDArray[np.int64]) -> None:
        for groups, weights in equal_count_groups(texts, counts):
            found = self._splitter.split_groups(groups)
            words = pa.array(list(chain.from_iterable(w for w, _ in found)), pa.large_string())
            self._add_words(words, np.repeat(weights, [len(w) for w, _ in found]))
            for (_, added), weight in zip(found, weights.tolist(), strict=True):
                for token in added:
                    self._added[token] += weight

    def _add_words(self, words: pa.Array, counts: NDArray[np.int64]) -> None:
        self._words.add(words, counts)
