"""Count the words of texts, by the fastest way that is exact for the front end."""

from collections.abc import Iterable
from itertools import islice

import pyarrow as pa

from vocabsmith.counting.chunked import ChunkedCounter
from vocabsmith.counting.cut_rules import CutRule, cut_rule
from vocabsmith.counting.plain import PlainCounter
from vocabsmith.counting.seamed import SeamCounter
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd

_PROBE = "It's  a\nb\r\nc\td \n\n 12 x9, (é) «ж» 語.\n"
_BATCH_TEXTS = 2048


def word_counter(front_end: FrontEnd) -> PlainCounter:
    """Call `add` with Arrow arrays of texts, then `table`. `method` names the way it counts."""
    if front_end.seams:
        return SeamCounter(front_end)
    if rule := verified_cut_rule(front_end):
        return ChunkedCounter(front_end, rule)
    return PlainCounter(front_end)


def verified_cut_rule(front_end: FrontEnd) -> CutRule | None:
    rule = cut_rule(front_end)
    return rule if rule is not None and _holds(rule, front_end) else None


def count_texts(texts: Iterable[str], front_end: FrontEnd) -> pa.Table:
    counter, remaining = word_counter(front_end), iter(texts)
    while batch := list(islice(remaining, _BATCH_TEXTS)):
        counter.add(pa.array(batch, pa.large_string()))
    return counter.table()


def _holds(rule: CutRule, front_end: FrontEnd) -> bool:
    """A precompiled normalizer is an opaque table. Make sure that it treats whitespace as the
    rules assume."""
    splitter = WordSplitter.without_added_tokens(front_end)
    chunks = rule.cuts.apply(pa.array([_PROBE])).to_pylist()
    return splitter.split_groups([chunks])[0][0] == splitter.words(_PROBE)
