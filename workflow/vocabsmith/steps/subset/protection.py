"""The tokens that stay under any size, each with its reason."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

from vocabsmith.config.subset import Subset
from vocabsmith.counting.words import added_counts
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints, find_tokens
from vocabsmith.steps.subset.characters import CharacterTokens, characters_of
from vocabsmith.steps.subset.evidence import Evidence
from vocabsmith.steps.subset.replacement import replacement_tokens, word_tokens
from vocabsmith.steps.subset.shortest import byte_name_characters
from vocabsmith.steps.vocab.longest import splits_by_entries
from vocabsmith.tokenizer.chat import fixed_chat_texts
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.tokenizer import Tokenizer

INTERMEDIATE = "builds a kept token"
HELD_OUT_CHARACTER = "held-out character"


def protected_tokens(
    tokenizer: Tokenizer,
    settings: Subset,
    evidence: Evidence | None,
    constraints: Constraints,
    tree: MergeTree,
    banned: set[str],
) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for reason, tokens, is_required in _claims(tokenizer, settings, evidence, constraints):
        for token in tokens:
            if token not in banned:
                reasons.setdefault(token, reason)
            elif is_required:
                raise VocabsmithError(
                    f"subset.drop_tokens would remove {tokenizer.readable(token)!r}, which has "
                    f"to stay ({reason}). Take it, or the token that it is built from, out of "
                    "drop_tokens."
                )
    for token in tree.with_ancestors(reasons):
        reasons.setdefault(token, INTERMEDIATE)
    return reasons


def refuse_below_floor(size: int, protected: dict[str, str], setting: str) -> None:
    if size < len(protected):
        makeup = "; ".join(f"{why}: {n:,}" for why, n in Counter(protected.values()).most_common())
        raise VocabsmithError(
            f"subset.{setting} asks for {size:,} tokens, but {len(protected):,} have to stay "
            f"({makeup}). Use size: {len(protected)} or more."
        )


def _claims(
    tokenizer: Tokenizer, settings: Subset, evidence: Evidence | None, constraints: Constraints
) -> Iterator[tuple[str, Iterable[str], bool]]:
    """(reason, tokens, whether it is an error to name one of them in drop_tokens)."""

    def in_order(tokens: Iterable[str]) -> list[str]:
        return sorted(tokenizer.ids.keys() & set(tokens), key=tokenizer.ids.__getitem__)

    yield "special token", in_order(tokenizer.referenced_tokens), True
    yield "special token", in_order(tokenizer.special_tokens), False
    yield "named by the model", in_order([*constraints.needed, *constraints.fixed]), True
    kept_tokens = find_tokens(tokenizer, settings.keep_tokens, "subset.keep_tokens")
    if settings.dropped == "replace":
        yield "replacement", replacement_tokens(tokenizer, settings), True
        yield "keep", kept_tokens + word_tokens(tokenizer, settings.keep, "subset.keep"), True
        return
    starts, ends = ("", tokenizer.prefix), ("", tokenizer.suffix)
    forms = map("".join, product(starts, tokenizer.byte_alphabet, ends))
    yield "byte", in_order([*forms, tokenizer.front_end.space_mark or ""]), True
    yield "keep", kept_tokens + _tokens_of(tokenizer, settings.keep), True
    yield "chat template", _tokens_of(tokenizer, fixed_chat_texts(tokenizer.config)), True
    # Dropping an added token changes the words around it.
    matched = added_counts(evidence.words) if evidence else {}
    occurring = [
        token
        for token in in_order(tokenizer.added_tokens)
        if evidence is None or token in matched or evidence.frequencies[tokenizer.ids[token]]
    ]
    yield "added token in use", occurring, False
    if splits_by_entries(tokenizer):
        yield "character", [token for token in tokenizer.tokens if len(token) == 1], False
    if not tokenizer.byte_alphabet and tokenizer.family != "WordLevel":
        yield from _character_claims(tokenizer, evidence)
    if tokenizer.family == "Unigram" or settings.segmentation == "shortest":
        yield "spells the name of a byte", in_order(byte_name_characters(tokenizer)), True
    if tokenizer.family == "Unigram" and settings.segmentation == "base":
        lowest = min(tokenizer.tokens, key=lambda token: tokenizer.scores.get(token, 0.0))
        yield "sets the cost of an unknown", [lowest], False


def _character_claims(
    tokenizer: Tokenizer, evidence: Evidence | None
) -> Iterator[tuple[str, Iterable[str], bool]]:
    characters = CharacterTokens(tokenizer)
    yield "character", characters.everyday(), False
    if evidence is not None:
        yield "character", characters.spelling(characters_of(evidence.words)), False
        if evidence.held_out_words is not None:
            held_out = characters_of(evidence.held_out_words)
            yield HELD_OUT_CHARACTER, characters.spelling(held_out), False


def _tokens_of(tokenizer: Tokenizer, texts: list[str]) -> list[str]:
    rows = Encoder.of(tokenizer).encode(texts) if texts else []
    return [tokenizer.tokens[token_id] for row in rows for token_id in row]
