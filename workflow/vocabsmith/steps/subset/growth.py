"""`max_growth`: the least size at which the corpus stays within a budget of length."""

import math
from collections.abc import Callable, Container, Sequence
from functools import partial

import pyarrow as pa

from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.counting.words import added_counts
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.subset.selection import Selection
from vocabsmith.tokenizer.longest import splits_by_entries
from vocabsmith.tokenizer.tokenizer import Tokenizer

_PRECISION = 1.01


def refuse_unmeasurable(tokenizer: Tokenizer) -> None:
    if tokenizer.family == "WordLevel" or splits_by_entries(tokenizer):
        raise VocabsmithError(
            "subset.max_growth needs a tokenizer that spells a dropped token from smaller ones. "
            "This one looks up whole entries. Use size or coverage."
        )


def text_length(tokenizer: Tokenizer, words: pa.Table) -> int:
    return int(token_frequencies(tokenizer, words).sum())


class Growth:
    """How much longer the training text gets, and the sample of each member of the corpus."""

    def __init__(self, base: Tokenizer, words: pa.Table, samples: Sequence[Sequence[str]]) -> None:
        self._tables = [words, *(count_texts(texts, base.front_end) for texts in samples if texts)]
        self._lengths = [max(text_length(base, table), 1) for table in self._tables]

    def of(self, tokenizer: Tokenizer, kept: Container[str]) -> list[float]:
        """If only the tokens in `kept` stayed. The training text's comes first."""
        smaller = tokenizer.with_tokens(token for token in tokenizer.tokens if token in kept)
        pairs = zip(self._tables, self._lengths, strict=True)
        return [text_length(smaller, table) / length - 1 for table, length in pairs]


def within_growth(
    selection: Selection,
    words: pa.Table,
    samples: Sequence[Sequence[str]],
    limit: float,
    choose: Callable[[int], dict[str, str]],
) -> tuple[dict[str, str], float]:
    """The tokens that `choose` keeps at the size found, and the training text's growth then.
    The samples decide only the size, not which tokens stay."""
    if gone := sorted(added_counts(words).keys() - selection.protected.keys()):
        raise VocabsmithError(
            f"subset.max_growth cannot tell the text's length without {gone[0]!r}, which changes "
            "the words around it. Drop that token in a subset step of its own, before this one."
        )
    growth = partial(Growth(selection.base, words, samples).of, selection.tokenizer)
    best = selection.everything(selection.candidates, "not dropped")
    if max(reached := growth(best)) > limit:
        raise VocabsmithError(
            f"subset.max_growth allows {limit:.2%} more tokens, but scripts and drop_tokens alone "
            f"make the text {max(reached):.2%} longer. Raise it, or drop less."
        )
    too_few, enough = len(selection.protected) - 1, len(best)
    while enough > max(too_few * _PRECISION, too_few + 1):
        size = max(math.isqrt(max(too_few, 0) * enough), too_few + 1)
        if max(found := growth(kept := choose(size))) <= limit:
            best, reached, enough = kept, found, size
        else:
            too_few = size
    return best, reached[0]
