"""Token frequencies: the model, run once over each distinct word."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.counting.groups import equal_count_groups, in_threads
from vocabsmith.counting.words import added_counts, model_words
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.counting.best_paths import PathCounter
    from vocabsmith.counting.merging import MergeCounter

Frequencies: TypeAlias = NDArray[np.int64]
"""How often each token occurs, by id."""

_SLICE_ROWS = 1 << 17
# With fewer words, the library is done before numba has loaded.
COMPILED_FROM_WORDS = 150_000


def token_frequencies(tokenizer: Tokenizer, words: pa.Table) -> Frequencies:
    library = cache(lambda: WordEncoder(tokenizer))
    compiled = _compiled_counter(tokenizer, library) if len(words) >= COMPILED_FROM_WORDS else None

    def count_compiled(rows: pa.Table) -> tuple[Frequencies, pa.Table, int]:
        """The frequencies found, the words that are left, and how many rows are done."""
        found = np.zeros(len(tokenizer), np.int64)
        for token, count in added_counts(rows).items():
            found[tokenizer.ids[token]] += count
        left = model_words(rows)
        if compiled:
            left = left.filter(pa.array(compiled.add(*_columns(left), found)))
        return found, left, len(rows) - len(left)

    frequencies = np.zeros(len(tokenizer), np.int64)
    slices = (words.slice(start, _SLICE_ROWS) for start in range(0, len(words), _SLICE_ROWS))
    with progress_bar("Encoding distinct words", total=len(words), unit=" words") as bar:
        for found, left, done in in_threads(count_compiled, slices):
            frequencies += found
            bar.update(done)
            for groups, weights in equal_count_groups(*_columns(left)):
                ids = library().encode_groups(groups)
                flat = np.fromiter(chain.from_iterable(ids), np.int64)
                np.add.at(frequencies, flat, np.repeat(weights, [len(row) for row in ids]))
                bar.update(sum(map(len, groups)))
    return frequencies


def _columns(rows: pa.Table) -> tuple[pa.Array, NDArray[np.int64]]:
    return rows["word"].combine_chunks(), rows["count"].to_numpy()


def _compiled_counter(
    tokenizer: Tokenizer, library: Callable[[], WordEncoder]
) -> "MergeCounter | PathCounter | None":
    if tokenizer.family == "BPE" and not (tokenizer.prefix or tokenizer.suffix):
        from vocabsmith.counting.merging import MergeCounter

        return MergeCounter(tokenizer)
    if tokenizer.family == "Unigram":
        from vocabsmith.counting.best_paths import PathCounter

        return PathCounter(tokenizer, library())
    return None
