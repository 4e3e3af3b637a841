"""How the store holds counts."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from vocabsmith.cache.entry import Stored
from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.counting.word_files import read_words

WORDS, SET_ASIDE = "words.arrow", "set_aside.arrow"
_FREQUENCIES = "frequencies.npy"


def words_in(stored: Stored) -> pa.Table:
    return read_words(stored.path(WORDS))


def store_frequencies(frequencies: Frequencies, folder: Path) -> None:
    np.save(folder / _FREQUENCIES, frequencies)


def frequencies_in(stored: Stored) -> Frequencies:
    return np.asarray(np.load(stored.path(_FREQUENCIES)), np.int64)
