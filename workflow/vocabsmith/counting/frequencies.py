"""Token frequencies: the model, run once over each distinct word."""

from collections.abc import Iterable
from itertools import chain
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.counting.groups import equal_count_groups
from vocabsmith.counting.words import added_counts, model_words
from vocabsmith.progress import progress_bar
from vocabsmith.vocabulary.encoder import WordEncoder
from vocabsmith.vocabulary.vocabulary import Vocabulary

Frequencies: TypeAlias = NDArray[np.int64]
"""How often each token occurs, by id."""

_SLICE_ROWS = 1 << 19


def token_frequencies(vocabulary: Vocabulary, words: pa.Table) -> Frequencies:
    slices = (words.slice(start, _SLICE_ROWS) for start in range(0, len(words), _SLICE_ROWS))
    return streamed_frequencies(vocabulary, slices)


def streamed_frequencies(vocabulary: Vocabulary, slices: Iterable[pa.Table]) -> Frequencies:
    encoder = WordEncoder(vocabulary)
    frequencies = np.zeros(len(vocabulary), np.int64)
    with progress_bar("Encoding distinct words", unit=" words") as bar:
        for rows in slices:
            for token, count in added_counts(rows).items():
                frequencies[vocabulary.ids[token]] += count
            words = model_words(rows)
            strings, counts = words["word"].combine_chunks(), words["count"].to_numpy()
            for groups, weights in equal_count_groups(strings, counts):
                ids = encoder.encode_groups(groups)
                flat = np.fromiter(chain.from_iterable(ids), np.int64)
                np.add.at(frequencies, flat, np.repeat(weights, [len(row) for row in ids]))
                bar.update(sum(map(len, groups)))
    return frequencies
