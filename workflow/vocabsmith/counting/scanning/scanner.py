"""Texts to numbered words: by the front end's stages, or else by the front end itself."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.counting.scanning.patterns import Unsupported
from vocabsmith.counting.scanning.spans import END_OF_TEXT, FIRST_ADDED, SpanBatch, Stage
from vocabsmith.counting.scanning.stages import Spelling, seam_stages, stages_of
from vocabsmith.counting.scanning.word_index import WordIndex
from vocabsmith.strings import in_batches
from vocabsmith.tokenizer.components import part_types
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd

# Enough to hide the cost of each call, while a batch and its spans stay in the processor's cache.
_BATCH_BYTES = 1 << 20


class Scanner:
    """Cuts texts into words as a front end does, and numbers and counts the distinct words."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.obstacle: str | None = None
        """What keeps the front end from being compiled, if anything does."""
        self.first_word = FIRST_ADDED + len(front_end.added)
        """The numbers before it are the end of a text, then the added tokens."""
        self.index = WordIndex(self.first_word)
        try:
            stages = list(stages_of(front_end))
        except Unsupported as obstacle:
            self.obstacle, stages = str(obstacle), [_plainly(front_end)]
        # Seams lie alike beside a space and beside its mark. That is not so for spelt bytes.
        can_wait = not front_end.seams or "ByteLevel" not in part_types(front_end.pre_tokenizer)
        is_spelt_last = can_wait and stages and isinstance(stages[-1], Spelling)
        self._spelling = stages.pop() if is_spelt_last else None
        self._stages = [*stages, *seam_stages(front_end)]

    def scan(self, texts: pa.Array) -> Iterator[NDArray[np.int32]]:
        """Yield the numbers of the words and of each text's end, for some texts at a time.

        With an obstacle, a text's added tokens come after its words.
        """
        return map(self.index.add, self.spans(texts))

    def spans(self, texts: pa.Array) -> Iterator[SpanBatch]:
        """Yield the words without numbering them."""
        for some in in_batches(texts, _BATCH_BYTES):
            batch = SpanBatch.of_texts(some, with_ends=not self.obstacle)
            for stage in self._stages:
                batch = stage(batch)
            yield batch

    def words(self) -> pa.Array:
        """Return the numbered words, spelt as the model gets them."""
        return self.spelt(self.index.words(self.first_word))

    def spelt(self, words: pa.Array) -> pa.Array:
        """Spell the text of some spans as the model gets it."""
        if self._spelling is None or not len(words):
            return words
        batches = (SpanBatch.of_texts(some, with_ends=False) for some in in_batches(words, 1 << 22))
        return pa.concat_arrays([self._spelling(batch).texts() for batch in batches])

    def forget(self) -> None:
        self.index = WordIndex(self.first_word)


def _plainly(front_end: FrontEnd) -> Stage:
    """Make the one stage that has `tokenizers` itself split the texts."""
    splitter = WordSplitter(front_end)
    tags = {token.content: tag for tag, token in enumerate(front_end.added, FIRST_ADDED)}

    def split(texts: SpanBatch) -> SpanBatch:
        found = splitter.split_groups([[text] for text in texts.texts().to_pylist()])
        words = pa.array([word for words, _ in found for word in words], pa.large_string())
        batch = SpanBatch.of_texts(words, with_ends=False)
        marks = [[*map(tags.__getitem__, added), END_OF_TEXT] for _, added in found]
        rows = np.array([(0, 0, tag) for some in marks for tag in some], np.int32).reshape(-1, 3)
        ends = np.cumsum([len(words) for words, _ in found], dtype=np.int64)
        places = np.repeat(ends, [len(some) for some in marks])
        return batch.with_spans(np.insert(batch.spans, places, rows, axis=0))

    return split
