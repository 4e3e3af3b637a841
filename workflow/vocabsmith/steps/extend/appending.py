"""New tokens after the old ones, with the merges or scores that make the model use them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.phrases import cuts_phrases
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Enough to decide a tie in single precision too.
_BONUS_PER_CHARACTER = 2e-5


def with_words(tokenizer: Tokenizer, forms: list[str]) -> Tokenizer:
    """Extend the vocabulary so that its model encodes each form as one token."""
    # Inside a phrase, a word is never looked up whole.
    is_whole = tokenizer.model.get("ignore_merges") and not cuts_phrases(tokenizer.pre_tokenizer)
    if tokenizer.family == "BPE" and not is_whole:
        return _with_merge_chains(tokenizer, forms)
    if tokenizer.family == "Unigram":
        # A piece can be in the vocabulary and still lose to its own parts.
        known = [form for form in forms if form in tokenizer.ids]
        rows = WordEncoder(tokenizer).encode(known) if known else []
        beaten = [form for form, ids in zip(known, rows, strict=True) if len(ids) > 1]
        scores = {**tokenizer.scores, **winning_scores(tokenizer, beaten)}
        tokenizer = replace(tokenizer, scores=scores)
    # These models look a whole word up, so it needs no intermediates.
    return appended(tokenizer, forms)


def _with_merge_chains(tokenizer: Tokenizer, forms: list[str]) -> Tokenizer:
    """Add the merges that build each form, and the tokens that those make."""
    letters = (letter for form in forms for letter in _letters(form, tokenizer))
    spelling = appended(tokenizer, letters)
    ranks = {merge: rank for rank, merge in enumerate(tokenizer.merges)}
    merges: list[tuple[str, str]] = []
    spelt = [[spelling.tokens[i] for i in ids] for ids in WordEncoder(spelling).encode(forms)]
    uses = Counter(pair for pieces in spelt for pair in pairwise(pieces))
    # Short words go first, so that longer ones can be built from them.
    for pieces in sorted(spelt, key=len):
        while len(pieces := _merged(pieces, ranks, tokenizer)) > 1:
            merge = _next_merge(pieces, tokenizer, uses)
            ranks[merge] = len(tokenizer.merges) + len(merges)
            merges.append(merge)
    return appended(spelling, (tokenizer.merged(*merge) for merge in merges), merges)


def _letters(form: str, tokenizer: Tokenizer) -> list[str]:
    letters = [form[0], *(tokenizer.prefix + character for character in form[1:])]
    return [*letters[:-1], letters[-1] + tokenizer.suffix]


def _merged(
    pieces: list[str], ranks: dict[tuple[str, str], int], tokenizer: Tokenizer
) -> list[str]:
    """Apply every merge that fits the pieces, as BPE would."""
    while found := [(ranks[pair], i) for i, pair in enumerate(pairwise(pieces)) if pair in ranks]:
        _, at = min(found)
        pieces = [*pieces[:at], tokenizer.merged(*pieces[at : at + 2]), *pieces[at + 2 :]]
    return pieces


def _next_merge(
    pieces: list[str], tokenizer: Tokenizer, uses: Counter[tuple[str, str]]
) -> tuple[str, str]:
    """Choose the pair that most given words share, which saves intermediate tokens.

    Among equals it is the longest, which is the least likely to turn up in other words.
    """
    allowed = [
        pair
        for pair in pairwise(pieces)
        if (token := tokenizer.merged(*pair)) not in tokenizer.special_tokens
        and not (tokenizer.model.get("byte_fallback") and token in FALLBACK_BYTES)
    ]
    if not allowed:
        word = tokenizer.readable(reduce(tokenizer.merged, pieces))
        raise VocabsmithError(
            f"extend: {word!r} could only be built through a special or "
            "byte token. Remove it from words."
        )
    return max(allowed, key=lambda pair: (uses[pair], len(pair[0]) + len(pair[1])))


def appended(
    tokenizer: Tokenizer, tokens: Iterable[str], merges: Sequence[tuple[str, str]] = ()
) -> Tokenizer:
    """Add tokens after the last id. New merges rank last, so they join what old ones left."""
    new = [token for token in dict.fromkeys(tokens) if token not in tokenizer.ids]
    longer = replace(tokenizer, tokens=(*tokenizer.tokens, *new))
    if tokenizer.family == "BPE":
        return replace(longer, merges=(*tokenizer.merges, *merges))
    if tokenizer.family == "Unigram":
        return replace(longer, scores={**tokenizer.scores, **winning_scores(tokenizer, new)})
    return longer


def winning_scores(tokenizer: Tokenizer, pieces: list[str]) -> dict[str, float]:
    """Score each piece to just beat its best spelling, so other text splits as it did.

    No score is below the lowest old one, which sets the cost of an unknown character.
    """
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
