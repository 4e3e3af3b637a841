"""Token frequencies: the model, run once over each distinct word."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.counting.word_files import in_slices
from vocabsmith.counting.words import added_counts, model_words
from vocabsmith.progress import progress_bar
from vocabsmith.threads import in_threads
from vocabsmith.tokenizer.control_tokens import control_names, with_controls_renamed
from vocabsmith.tokenizer.tokenizer import Tokenizer

Frequencies: TypeAlias = NDArray[np.int64]
"""How often each token occurs, by id."""


def token_frequencies(tokenizer: Tokenizer, words: pa.Table) -> Frequencies:
    """Count how often each token occurs in the text that a word table stands for."""
    words = words.select(["word", "count", "added"])
    frequencies, added = _counted(tokenizer, words), added_counts(words)
    # A model such as Unigram finds a control token in a word that only spells it.
    controls = control_names(tokenizer) - {t.content for t in tokenizer.added if t.single_word}
    if any(frequencies[tokenizer.ids[t]] > added.get(t, 0) for t in controls):
        return _counted(tokenizer, words, with_controls_renamed(tokenizer))
    return frequencies


def _counted(
    tokenizer: Tokenizer, words: pa.Table, in_words: Tokenizer | None = None
) -> Frequencies:
    # numba is slow to import, and planning never counts.
    from vocabsmith.counting.word_ids import WordIds

    model = WordIds(in_words or tokenizer)

    def count(rows: pa.RecordBatch) -> tuple[Frequencies, int]:
        found, plain = np.zeros(len(tokenizer), np.int64), model_words(rows)
        for token, times in added_counts(rows).items():
            found[tokenizer.ids[token]] += times
        ids, lengths = model.encode(plain["word"])
        np.add.at(found, ids, np.repeat(plain["count"].to_numpy(), lengths))
        return found, len(rows)

    frequencies = np.zeros(len(tokenizer), np.int64)
    with progress_bar("Encoding distinct words", total=len(words), unit=" words") as bar:
        for found, done in in_threads(count, in_slices(words)):
            frequencies += found
            bar.update(done)
    return frequencies
