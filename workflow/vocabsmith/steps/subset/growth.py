"""`max_growth`: the least size at which the training text stays within a budget of length."""

import math
from collections.abc import Callable, Container

import pyarrow as pa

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


def text_length(tokenizer: Tokenizer, words: pa.Table, kept: Container[str] | None = None) -> int:
    """Return the text's length in tokens, if only those in `kept` stayed."""
    if kept is not None:
        tokenizer = tokenizer.with_tokens(token for token in tokenizer.tokens if token in kept)
    return int(token_frequencies(tokenizer, words).sum())


def within_growth(
    selection: Selection, words: pa.Table, limit: float, choose: Callable[[int], dict[str, str]]
) -> tuple[dict[str, str], float]:
    """Search for the least size within the limit. Return its tokens, and the text's growth."""
    if gone := sorted(added_counts(words).keys() - selection.protected.keys()):
        raise VocabsmithError(
            f"subset.max_growth cannot tell the text's length without {gone[0]!r}, which changes "
            "the words around it. Drop that token in a subset step of its own, before this one."
        )
    before = max(text_length(selection.base, words), 1)

    def growth(kept: dict[str, str]) -> float:
        return text_length(selection.tokenizer, words, kept) / before - 1

    best = selection.everything(selection.candidates, "not dropped")
    if (reached := growth(best)) > limit:
        raise VocabsmithError(
            f"subset.max_growth allows {limit:.2%} more tokens, but scripts and drop_tokens alone "
            f"make the text {reached:.2%} longer. Raise it, or drop less."
        )
    too_few, enough = len(selection.protected) - 1, len(best)
    while enough > max(too_few * _PRECISION, too_few + 1):
        size = max(math.isqrt(max(too_few, 0) * enough), too_few + 1)
        if (found := growth(kept := choose(size))) <= limit:
            best, reached, enough = kept, found, size
        else:
            too_few = size
    return best, reached
