"""Token frequencies: the model, run once over each distinct word."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.counting.groups import equal_count_groups
from vocabsmith.counting.words import added_counts, model_words
from vocabsmith.progress import progress_bar
from vocabsmith.vocabulary.encoder import WordEncoder
from vocabsmith.vocabulary.vocabulary import Vocabulary

if TYPE_CHECKING:
    from vocabsmith.counting.best_paths import PathCounter
    from vocabsmith.counting.merging import MergeCounter

Frequencies: TypeAlias = NDArray[np.int64]
"""How often each token occurs, by id."""

_SLICE_ROWS = 1 << 20
# With fewer words, the library is done before numba has loaded.
COMPILED_FROM_WORDS = 150_000


def token_frequencies(vocabulary: Vocabulary, words: pa.Table) -> Frequencies:
    frequencies, library = (
        np.zeros(len(vocabulary), np.int64),
        cache(lambda: WordEncoder(vocabulary)),
    )
    compiled = _compiled_counter(vocabulary, library) if len(words) >= COMPILED_FROM_WORDS else None
    with progress_bar("Encoding distinct words", total=len(words), unit=" words") as bar:
        for start in range(0, len(words), _SLICE_ROWS):
            rows = words.slice(start, _SLICE_ROWS)
            for token, count in added_counts(rows).items():
                frequencies[vocabulary.ids[token]] += count
            rows = model_words(rows)
            strings, counts = rows["word"].combine_chunks(), rows["count"].to_numpy()
            if compiled:
                is_left = compiled.add(strings, counts, frequencies)
                strings, counts = strings.filter(pa.array(is_left)), counts[is_left]
                bar.update(len(rows) - len(strings))
            for groups, weights in equal_count_groups(strings, counts):
                ids = library().encode_groups(groups)
                flat = np.fromiter(chain.from_iterable(ids), np.int64)
                np.add.at(frequencies, flat, np.repeat(weights, [len(row) for row in ids]))
                bar.update(sum(map(len, groups)))
    return frequencies


def _compiled_counter(
    vocabulary: Vocabulary, library: Callable[[], WordEncoder]
) -> "MergeCounter | PathCounter | None":
    if vocabulary.family == "BPE" and not (vocabulary.prefix or vocabulary.suffix):
        from vocabsmith.counting.merging import MergeCounter

        return MergeCounter(vocabulary)
    if vocabulary.family == "Unigram":
        from vocabsmith.counting.best_paths import PathCounter

        return PathCounter(vocabulary, library())
    return None
