"""Count for a front end that hands its model whole documents, by cutting them at its seams."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.counting.added_tokens import AddedTokenFinder
from vocabsmith.counting.cut_rules import seam_cuts
from vocabsmith.counting.cutting import string_buffers
from vocabsmith.counting.plain import PlainCounter
from vocabsmith.counting.tally import Tally
from vocabsmith.tokenizer.components import parts
from vocabsmith.tokenizer.front_end import FrontEnd


class SeamCounter(PlainCounter):
    """Until the end, a plain space stands for the space mark, which takes three bytes."""

    def __init__(self, front_end: FrontEnd) -> None:
        super().__init__(front_end)
        self._mark = front_end.space_mark or " "
        self._cuts = seam_cuts(front_end)
        self._finder = AddedTokenFinder(front_end)
        self._start = start_of_text(front_end)
        self._pieces = Tally()
        self.method = "plain (cut at seams)" if self._start is None else "fast (seams)"

    def add(self, texts: pa.Array) -> None:
        if self._start is None:
            return super().add(texts)
        is_unusual = are_unusual(texts, self._finder)
        super().add(texts.filter(is_unusual))
        texts = with_start(texts.filter(pc.invert(is_unusual)), self._start)
        return self._pieces.add(self._cuts.apply(texts))

    def table(self) -> pa.Table:
        pieces, counts = self._pieces.totals()
        self._pieces = Tally()
        self._words.add(pc.replace_substring(pieces, " ", self._mark), counts)
        return super().table()

    def _add_words(self, words: pa.Array, counts: NDArray[np.int64]) -> None:
        words = pc.replace_substring(words, self._mark, " ")
        pieces = self._cuts.apply(words)
        word_ends, piece_starts = string_buffers(words)[1][1:], string_buffers(pieces)[1][:-1]
        self._pieces.add(pieces, counts[np.searchsorted(word_ends, piece_starts, side="right")])


def are_unusual(texts: pa.Array, finder: AddedTokenFinder) -> pa.Array:
    """Which texts need the real front end, even where it only marks spaces."""
    return pc.or_(finder.may_match(texts), pc.match_substring_regex(texts, "^$|▁"))


def with_start(texts: pa.Array, start: str) -> pa.Array:
    """`start` is what `start_of_text` says."""
    if start == "never":
        return texts
    spaced = pc.binary_replace_slice(texts, 0, 0, " ")
    return spaced if start == "always" else pc.if_else(pc.starts_with(texts, " "), texts, spaced)


def start_of_text(front_end: FrontEnd) -> str | None:
    """When a space is put before a text; None if the front end does more than mark spaces."""
    mark = front_end.space_mark
    pipeline = parts(front_end.normalizer) + [
        part for part in parts(front_end.pre_tokenizer) if part["type"] != "Split"
    ]
    replace = {"type": "Replace", "pattern": {"String": " "}, "content": mark}
    if mark != "▁":
        return None
    if pipeline == [{"type": "Prepend", "prepend": mark}, replace]:
        return "always"
    if pipeline == [replace]:
        return "never"
    if len(pipeline) == 1 and pipeline[0]["type"] == "Metaspace":
        return "never" if pipeline[0]["prepend_scheme"] == "never" else "unless spaced"
    return None
