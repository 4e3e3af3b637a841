"""BPE by ranks: tiktoken and SentencePiece have no list of merges. They join any two neighbours
that make a token, best rank first.

That gives the same ids as a list does if the list builds every token from its own text. What
happens inside a token does not depend on the text around it, so one trial per token settles it.
"""

from collections.abc import Mapping
from functools import lru_cache

from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES, is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer


def ordinary_tokens(tokenizer: Tokenizer) -> list[str]:
    """Return the tokens that the model finds in text by their spelling."""
    others = tokenizer.added_tokens | {tokenizer.unknown}
    others |= FALLBACK_BYTES.keys() if tokenizer.model.get("byte_fallback") else set()
    return [token for token in tokenizer.tokens if not (token in others or is_placeholder(token))]


@lru_cache(maxsize=1)
def unbuilt_tokens(tokenizer: Tokenizer) -> dict[str, list[int]]:
    """Return the tokens that merging does not make from their own text, with what it makes."""
    tokens = ordinary_tokens(tokenizer)
    model = tokenizer.model | {"ignore_merges": False}
    merging = Tokenizer(tokenizer.tokens, model, tokenizer.merges)
    made = zip(tokens, WordEncoder(merging).encode(tokens), strict=True)
    return {token: ids for token, ids in made if ids != [tokenizer.ids[token]]}


def whole_word_obstacle(tokenizer: Tokenizer, *, finds_whole_words: bool) -> str | None:
    """Name a token that only one side reaches, by looking a whole word up before it merges."""
    if finds_whole_words == bool(tokenizer.model.get("ignore_merges")):
        return None
    if (token := next(iter(unbuilt_tokens(tokenizer)), None)) is None:
        return None
    verb = "would use" if finds_whole_words else "would never use"
    return f"it {verb} {tokenizer.readable(token)!r}, a token that no merges make"


def rank_obstacle(tokenizer: Tokenizer, *, finds_whole_words: bool) -> str | None:
    """Name a token on which merging by rank would part from the list of merges."""
    for token, ids in unbuilt_tokens(tokenizer).items():
        if len(ids) == 2 or any(tokenizer.tokens[i] not in token for i in ids):
            return f"it would build {tokenizer.readable(token)!r}, a token that no merges make"
    return whole_word_obstacle(tokenizer, finds_whole_words=finds_whole_words)


def scores_of(tokenizer: Tokenizer) -> list[float]:
    """Return each token's score. For BPE it is minus the place of the first merge that makes it."""
    if tokenizer.family == "Unigram":
        return [tokenizer.scores.get(token, 0.0) for token in tokenizer.tokens]
    places = reversed(list(enumerate(tokenizer.merges)))
    scores = {left + right: -1.0 - place for place, (left, right) in places}
    return [scores.get(token, 0.0) for token in tokenizer.tokens]


def merges_for(scores: Mapping[str, float]) -> list[list[str]]:
    """Return every way to make each token from two others, highest score first."""
    from transformers.tokenization_utils_base import generate_merges

    ids = {token: token_id for token_id, token in enumerate(scores)}
    return [list(pair) for pair in generate_merges(ids, dict(scores))]
