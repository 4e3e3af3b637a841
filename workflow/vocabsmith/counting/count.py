"""Count the words of texts."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa

from vocabsmith.counting.words import word_table
from vocabsmith.vocabulary.encoder import WordSplitter
from vocabsmith.vocabulary.front_end import FrontEnd


def count_texts(texts: Iterable[str], front_end: FrontEnd) -> pa.Table:
    words, added = Counter(), Counter()
    for found, matched in WordSplitter(front_end).split_groups([[text] for text in texts]):
        words.update(found)
        added.update(matched)
    return word_table(words, added)
