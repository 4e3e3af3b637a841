"""New tokens after the old ones, with the merges or scores that make the model use them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Enough to decide a tie in single precision too.
_BONUS_PER_CHARACTER = 2e-5


def appended(
    tokenizer: Tokenizer, tokens: Iterable[str], merges: Sequence[tuple[str, str]] = ()
) -> Tokenizer:
    """New merges rank last, so they only join what the old ones left."""
    new = [token for token in dict.fromkeys(tokens) if token not in tokenizer.ids]
    longer = replace(tokenizer, tokens=(*tokenizer.tokens, *new))
    if tokenizer.family == "BPE":
        return replace(longer, merges=(*tokenizer.merges, *merges))
    if tokenizer.family == "Unigram":
        return replace(longer, scores={**tokenizer.scores, **winning_scores(tokenizer, new)})
    return longer


def winning_scores(tokenizer: Tokenizer, pieces: list[str]) -> dict[str, float]:
    """Each piece just beats its best spelling, so other text is split as it was wherever
    possible. None is below the lowest old score, which sets the cost of an unknown character."""
    if not pieces:
        return {}
    scores = tokenizer.scores
    lowest = min(scores.values())
    unspelt = {tokenizer.unknown, *(() if tokenizer.is_byte_level else tokenizer.byte_alphabet)}
    found = {}
    for piece, ids in zip(pieces, WordEncoder(tokenizer).encode(pieces), strict=True):
        parts = [tokenizer.tokens[token_id] for token_id in ids]
        best = sum(lowest if part in unspelt else scores.get(part, 0.0) for part in parts)
        found[piece] = round(max(best, lowest) + _BONUS_PER_CHARACTER * (len(piece) - 1), 9)
    return found
