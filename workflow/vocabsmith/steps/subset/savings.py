"""How many tokens the text would grow by if one token were dropped."""

from collections.abc import Callable, Container

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LONGEST_PIECE = 32


def token_savings(
    tokenizer: Tokenizer, frequencies: Frequencies, tree: MergeTree
) -> dict[str, int]:
    """Return the saving of each token that the text uses, even as a step towards another."""
    counts = {
        token: count
        for token, count in zip(tokenizer.tokens, frequencies.tolist(), strict=True)
        if count
    }
    if tokenizer.family == "BPE":
        return _merge_uses(counts, tree)
    if tokenizer.family == "WordLevel":
        return counts
    return {
        token: count * max(_pieces_without(token, tokenizer.ids, tokenizer.prefix) - 1, 1)
        for token, count in counts.items()
    }


def occurrences(
    tokenizer: Tokenizer,
    settings: Subset,
    frequencies: Frequencies,
    read_words: Callable[[], pa.Table],
) -> tuple[Frequencies, int]:
    """Return how often each token occurs, and how many tokens the text has in all.

    With `dropped: replace`, only a whole word will ever give a token, so words are counted.
    """
    if settings.dropped != "replace":
        return frequencies, int(frequencies.sum())
    words = read_words()
    rows = words.filter(pc.is_in(words["word"], pa.array(tokenizer.tokens, pa.large_string())))
    counts = np.zeros(len(tokenizer), np.int64)
    ids = [tokenizer.ids[word] for word in rows["word"].to_pylist()]
    np.add.at(counts, np.array(ids, np.int64), rows["count"].to_numpy())
    return counts, pc.sum(words["count"]).as_py() or 0


def _merge_uses(counts: dict[str, int], tree: MergeTree) -> dict[str, int]:
    """Count the uses of each merge. One saves a token, and is also a use of both its parts."""
    uses = dict.fromkeys(tree.with_ancestors(counts), 0) | counts
    for token in sorted(uses, key=len, reverse=True):
        for part in tree.parts(token):
            uses[part] += uses[token]
    return uses


def _pieces_without(token: str, tokens: Container[str], prefix: str) -> int:
    """Count the fewest other tokens that spell `token`. A character with none is its bytes."""
    lead = prefix if token.startswith(prefix) else ""
    text = token.removeprefix(lead)
    fewest = [0]
    for end in range(1, len(text) + 1):
        best = fewest[-1] + len(text[end - 1].encode())
        for start in range(max(end - _LONGEST_PIECE, 0), end):
            if fewest[start] + 1 < best:
                piece = (prefix if start else lead) + text[start:end]
                if piece in tokens and piece != token:
                    best = fewest[start] + 1
        fewest.append(best)
    return fewest[-1]
