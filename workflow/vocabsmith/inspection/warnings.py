"""What `inspect` warns of in a tokenizer that has no faults."""

import re
from collections.abc import Iterator

from vocabsmith.checks.findings import (
    normalizer_warnings,
    standalone_tokens,
    unreachable_tokens,
    version_warnings,
)
from vocabsmith.tokenizer.encoder import WordEncoder, WordSplitter
from vocabsmith.tokenizer.faults import Finding, and_more
from vocabsmith.tokenizer.tokenizer import Tokenizer


def warnings_of(tokenizer: Tokenizer) -> list[Finding]:
    return [
        *_unreachable_warnings(tokenizer),
        *normalizer_warnings(tokenizer),
        *_coverage_warnings(tokenizer),
        *_stored_setting_warnings(tokenizer),
        *version_warnings(tokenizer),
    ]


def _unreachable_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    standalone = standalone_tokens(tokenizer)
    if found := unreachable_tokens(tokenizer, WordEncoder(tokenizer), standalone):
        yield Finding(
            "unreachable_tokens",
            f"The token {tokenizer.readable(found[0])!r} does not encode to itself"
            f"{and_more(len(found) - 1)}, so its row is probably never used.",
            "Drop such tokens with subset, or add words with extend, which adds their merges too.",
        )
    if cut := _cut_by_added_tokens(tokenizer, standalone):
        text, added = min(cut, key=lambda pair: pair[0] == pair[1])
        yield Finding(
            "unreachable_tokens",
            f"The token {text!r} holds the added token {added!r}, which is cut out first, so its "
            f"row is probably never used{and_more(len(cut) - 1)}.",
            "Drop such tokens with subset. Removing the added token would change ids.",
        )


def _cut_by_added_tokens(tokenizer: Tokenizer, among: list[str]) -> list[tuple[str, str]]:
    """Return the text of each token that the model is never handed whole, and what cuts it."""
    # One that matches only whole words leaves the token its use inside longer ones.
    cutting = [re.escape(token.content) for token in tokenizer.added if not token.single_word]
    if not cutting:
        return []
    bare = (tokenizer.unmarked(t) for t in among)
    decoded = (tokenizer.token_bytes(token).decode(errors="replace") for token in bare)
    texts = list(filter(re.compile("|".join(cutting)).search, decoded))
    splits = WordSplitter(tokenizer.front_end).split_groups([[text] for text in texts])
    return [(text, added[0]) for text, (_, added) in zip(texts, splits, strict=True) if added]


def _coverage_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    # UTF-8 never uses the other bytes.
    possible = [byte for byte in range(0xF5) if byte not in (0xC0, 0xC1)]
    alphabet = tokenizer.byte_alphabet
    fate = "unknown" if tokenizer.unknown else "deleted without a trace"
    if alphabet and (missing := [b for b in possible if alphabet[b] not in tokenizer.ids]):
        yield Finding(
            "missing_bytes",
            f"Byte 0x{missing[0]:02X} has no token{and_more(len(missing) - 1)}, so characters "
            f"with it are {fate}.",
            "Clean such characters out of the text, or train with the whole byte alphabet.",
        )
    elif not alphabet and tokenizer.model.get("byte_fallback"):
        yield Finding(
            "missing_bytes",
            f"byte_fallback is on but there are no byte tokens, so new characters are {fate}.",
            "Add the 256 tokens <0x00> to <0xFF> to the vocabulary.",
        )
    elif not alphabet and tokenizer.family == "BPE" and not tokenizer.unknown:
        yield Finding(
            "no_unknown_token",
            f"It has no unknown token and no byte tokens, so characters that it lacks are {fate}.",
            "Add a token such as <unk> to the vocabulary, and name it as model.unk_token.",
        )


def _stored_setting_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    if tokenizer.truncation:
        yield Finding(
            "stored_truncation",
            f"tokenizer.json cuts every text to {tokenizer.truncation['max_length']} tokens when "
            "it is loaded with Tokenizer.from_file.",
            "Call no_truncation() after loading, or save it that way.",
        )
    if tokenizer.padding and tokenizer.padding["strategy"] != "BatchLongest":
        yield Finding(
            "stored_padding",
            f"tokenizer.json pads every text to {tokenizer.padding['strategy']['Fixed']} tokens "
            "when it is loaded with Tokenizer.from_file.",
            "Call no_padding() after loading, or save it that way.",
        )
    if tokenizer.model.get("dropout"):
        yield Finding(
            "stored_dropout",
            "BPE dropout is on, so the same text gives other ids each time.",
            "Set model.dropout to null in tokenizer.json, unless this is for training.",
        )
