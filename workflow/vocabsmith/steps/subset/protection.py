"""The tokens that stay under any size, each with its reason."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa

from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.counting.word_files import in_slices
from vocabsmith.counting.words import added_counts, model_words
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints, find_tokens
from vocabsmith.steps.subset.replacement import replacement_tokens, word_tokens
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.steps.subset.shortest import byte_name_characters
from vocabsmith.strings import string_buffers
from vocabsmith.tokenizer.chat import fixed_chat_texts
from vocabsmith.tokenizer.encoder import Encoder, WordSplitter
from vocabsmith.tokenizer.longest import splits_by_entries
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.tokenizer import Tokenizer

INTERMEDIATE = "builds a kept token"
HELD_OUT_CHARACTER = "held-out character"
EVERYDAY_CHARACTERS = "".join(map(chr, range(256))) + "‐‑‒–—―‘’‚“”„†‡•…‰′″‹›€™−"


@dataclass(frozen=True)
class CorpusCounts:
    """What was counted in the corpus."""

    words: pa.Table
    frequencies: Frequencies
    held_out_words: pa.Table | None = None
    """Only its characters are used, and only where the base has no byte coverage."""
    spelt_words: pa.Table | None = None
    """The words whose characters all have to stay, if not `words`."""


def protected_tokens(
    tokenizer: Tokenizer,
    settings: Subset,
    counts: CorpusCounts | None,
    constraints: Constraints,
    tree: MergeTree,
    banned: set[str],
) -> dict[str, str]:
    """Return the tokens that must stay, each with its reason."""
    reasons: dict[str, str] = {}
    for reason, tokens, is_required in _claims(tokenizer, settings, counts, constraints):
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


def refuse_below_floor(size: int, protected: Mapping[str, str], setting: str) -> None:
    """Raise if the protected tokens alone are more than `size`."""
    if size < len(protected):
        makeup = "; ".join(f"{why}: {n:,}" for why, n in Counter(protected.values()).most_common())
        raise VocabsmithError(
            f"subset.{setting} asks for {size:,} tokens, but {len(protected):,} have to stay "
            f"({makeup}). Use size: {len(protected)} or more."
        )


def _claims(
    tokenizer: Tokenizer, settings: Subset, counts: CorpusCounts | None, constraints: Constraints
) -> Iterator[tuple[str, Iterable[str], bool]]:
    """Yield (reason, tokens, whether it is an error to name one of them in drop_tokens)."""

    def in_order(tokens: Iterable[str]) -> list[str]:
        return sorted(tokenizer.ids.keys() & set(tokens), key=tokenizer.ids.__getitem__)

    yield "special token", in_order(tokenizer.referenced_tokens), True
    yield "special token", in_order(tokenizer.special_tokens), False
    yield "named by the model", in_order([*constraints.needed, *constraints.fixed]), True
    yield "the model computes with its id", constraints.last_tokens(tokenizer), True
    prompted = _tokens_of(tokenizer, constraints.prompts)
    kept_tokens = find_tokens(tokenizer, settings.keep_tokens, "subset.keep_tokens")
    if settings.dropped == "replace":
        yield "replacement", replacement_tokens(tokenizer, settings), True
        yield "keep", kept_tokens + word_tokens(tokenizer, settings.keep, "subset.keep"), True
        yield "chat template", _tokens_of(tokenizer, fixed_chat_texts(tokenizer.config)), False
        yield "fixed prompt", prompted, False
        return
    starts, ends = ("", tokenizer.prefix), ("", tokenizer.suffix)
    forms = map("".join, product(starts, tokenizer.byte_alphabet, ends))
    yield "byte", in_order([*forms, tokenizer.front_end.space_mark or ""]), True
    yield "keep", kept_tokens + _tokens_of(tokenizer, settings.keep), True
    yield "chat template", _tokens_of(tokenizer, fixed_chat_texts(tokenizer.config)), True
    yield "fixed prompt", prompted, True
    # Dropping an added token changes the words around it. No word list shows that one is unused.
    is_unsure = counts is None or settings.languages
    matched = added_counts(counts.words) if counts else {}
    occurring = [
        token
        for token in in_order(tokenizer.added_tokens)
        if is_unsure or token in matched or (counts and counts.frequencies[tokenizer.ids[token]])
    ]
    yield "added token in use", occurring, False
    if splits_by_entries(tokenizer):
        yield "character", [token for token in tokenizer.tokens if len(token) == 1], False
    if not tokenizer.byte_alphabet and tokenizer.family != "WordLevel":
        yield from _character_claims(tokenizer, counts)
    if tokenizer.family == "Unigram" or settings.segmentation == "shortest":
        yield "spells the name of a byte", in_order(byte_name_characters(tokenizer)), True
    if tokenizer.family == "Unigram" and settings.segmentation == "base":
        lowest = min(tokenizer.tokens, key=lambda token: tokenizer.scores.get(token, 0.0))
        yield "sets the cost of an unknown", [lowest], False


def _character_claims(
    tokenizer: Tokenizer, counts: CorpusCounts | None
) -> Iterator[tuple[str, Iterable[str], bool]]:
    characters = CharacterTokens(tokenizer)
    yield "character", characters.everyday(), False
    if counts is not None:
        spelt = counts.words if counts.spelt_words is None else counts.spelt_words
        yield "character", characters.spelling(characters_of(spelt)), False
        if counts.held_out_words is not None:
            held_out = characters_of(counts.held_out_words)
            yield HELD_OUT_CHARACTER, characters.spelling(held_out), False


def _tokens_of(tokenizer: Tokenizer, texts: list[str]) -> list[str]:
    rows = Encoder.of(tokenizer).encode(texts) if texts else []
    return [tokenizer.tokens[token_id] for row in rows for token_id in row]


def characters_of(words: pa.Table) -> set[str]:
    seen = np.zeros(0x110000, np.bool_)
    for batch in in_slices(words):
        text = string_buffers(model_words(batch)["word"])[0].tobytes().decode()
        seen[np.frombuffer(text.encode("utf-32-le"), np.uint32)] = True
    return set(map(chr, np.flatnonzero(seen).tolist()))


class CharacterTokens:
    """The single-character tokens that stand in for bytes where a vocabulary has none."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._splitter = WordSplitter.without_added_tokens(tokenizer.front_end)

    def everyday(self) -> list[str]:
        """Return the tokens that spell Latin-1 and common punctuation."""
        words = self._splitter.split_groups([[f"a {c}" for c in EVERYDAY_CHARACTERS]])[0][0]
        return self.spelling("".join(words))

    def spelling(self, characters: Iterable[str]) -> list[str]:
        """Return the tokens that spell these normalised characters, anywhere in a word."""
        prefix, suffix = self._tokenizer.prefix, self._tokenizer.suffix
        forms = []
        for character in sorted(set(characters)):
            # BERT makes a word of each mark and ideograph, so those never continue one.
            continues = prefix and self._splitter.words(f"a{character}")[-1:] != [character]
            for start in ("", prefix) if continues else ("",):
                forms += [start + character, start + character + suffix]
        return [form for form in dict.fromkeys(forms) if form in self._tokenizer.ids]
