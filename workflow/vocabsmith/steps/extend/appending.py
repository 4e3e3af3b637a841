"""New tokens after the old ones, with the merges or scores that make the model use them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vocabsmith.vocabulary.encoder import WordEncoder
from vocabsmith.vocabulary.vocabulary import Vocabulary

# Enough to decide a tie in single precision too.
_BONUS_PER_CHARACTER = 2e-5


def appended(
    vocabulary: Vocabulary, tokens: Iterable[str], merges: Sequence[tuple[str, str]] = ()
) -> Vocabulary:
    """New merges rank last, so they only join what the old ones left."""
    new = [token for token in dict.fromkeys(tokens) if token not in vocabulary.ids]
    longer = replace(vocabulary, tokens=(*vocabulary.tokens, *new))
    if vocabulary.family == "BPE":
        return replace(longer, merges=(*vocabulary.merges, *merges))
    if vocabulary.family == "Unigram":
        return replace(longer, scores={**vocabulary.scores, **winning_scores(vocabulary, new)})
    return longer


def winning_scores(vocabulary: Vocabulary, pieces: list[str]) -> dict[str, float]:
    """Each piece just beats its best spelling, so other text is split as it was wherever
    possible. None is below the lowest old score, which sets the cost of an unknown character."""
    if not pieces:
        return {}
    scores = vocabulary.scores
    lowest = min(scores.values())
    unspelt = {vocabulary.unknown, *(() if vocabulary.is_byte_level else vocabulary.byte_alphabet)}
    found = {}
    for piece, ids in zip(pieces, WordEncoder(vocabulary).encode(pieces), strict=True):
        parts = [vocabulary.tokens[token_id] for token_id in ids]
        best = sum(lowest if part in unspelt else scores.get(part, 0.0) for part in parts)
        found[piece] = round(max(best, lowest) + _BONUS_PER_CHARACTER * (len(piece) - 1), 9)
    return found
