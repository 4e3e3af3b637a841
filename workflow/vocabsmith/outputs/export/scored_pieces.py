"""A tokenizer as SentencePiece describes it: scored pieces, and a few switches for spaces.

Other runtimes have taken over this description.
"""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import Self

import regex

from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.export.ranks import merges_for, ordinary_tokens, rank_obstacle
from vocabsmith.outputs.export.runtime import Caveat, any_of, lost_steps
from vocabsmith.tokenizer.components import in_sequence, part_types, parts
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.spelling import (
    FALLBACK_BYTES,
    SPACE_MARK,
    is_placeholder,
    piece_decoder,
    replacing,
)
from vocabsmith.tokenizer.tokenizer import Tokenizer

_PREPEND = {"type": "Prepend", "prepend": SPACE_MARK}
_MARK_SPACES = replacing(" ", SPACE_MARK)
_SPACE_RUNS = {"Regex": " {2,}"}
_TRIM = {"type": "Replace", "pattern": {"Regex": r"\A | \z"}, "content": ""}
TAG = re.compile(r"<.+>|\[.+\]")
"""The usual spelling of a control token."""
RARE_CHARACTERS = Caveat(
    "combining marks, and invisible or control characters",
    regex.compile(r"[\p{M}\p{C}\ufffd\u2581\uff9e\uff9f](?<![\t\r\n])").search,
)


class TokenType(IntEnum):
    """The kinds of token, numbered as SentencePiece numbers them."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


def unknown_piece(tokenizer: Tokenizer) -> str | None:
    """Return the unknown token. With byte fallback, some files name it only in their config."""
    stated = tokenizer.config.get("unk_token") if tokenizer.model.get("byte_fallback") else None
    return tokenizer.unknown or (stated if stated in tokenizer.ids else None)


def token_types(tokenizer: Tokenizer) -> list[TokenType]:
    has_marks, unknown = tokenizer.front_end.space_mark == SPACE_MARK, unknown_piece(tokenizer)
    has_fallback = bool(tokenizer.model.get("byte_fallback"))

    def type_of(token: str) -> TokenType:
        if has_marks and token == unknown:
            return TokenType.UNKNOWN
        if token in tokenizer.special_tokens:
            return TokenType.CONTROL
        # Gemma lists its runs of spaces as added tokens. They have to decode as spaces.
        if token in tokenizer.added_tokens and not (has_marks and SPACE_MARK in token):
            return TokenType.USER_DEFINED
        if has_fallback and token in FALLBACK_BYTES:
            return TokenType.BYTE
        return TokenType.UNUSED if is_placeholder(token) else TokenType.NORMAL

    return list(map(type_of, tokenizer.tokens))


def added_tokens(tokens: Sequence[str], types: Sequence[int]) -> list[Json]:
    """Return the `added_tokens` of tokenizer.json, for tokens of these types."""
    special = (TokenType.UNKNOWN, TokenType.CONTROL)
    return [
        {"id": token_id, **asdict(AddedToken(token, special=kind in special))}
        for token_id, (token, kind) in enumerate(zip(tokens, types, strict=True))
        if kind in (*special, TokenType.USER_DEFINED)
    ]


@dataclass(frozen=True)
class Spacing:
    """How text is normalized, and what happens to its spaces."""

    charsmap: bytes
    """A compiled table that normalizes characters; empty if there is none."""
    adds_space: bool
    collapses_spaces: bool

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        found = parts(tokenizer.normalizer) + parts(tokenizer.pre_tokenizer)
        table = next((p["precompiled_charsmap"] for p in found if p["type"] == "Precompiled"), "")
        collapses = any(
            part["type"] == "WhitespaceSplit" or part.get("pattern") == _SPACE_RUNS
            for part in found
        )
        return cls(base64.b64decode(table or ""), tokenizer.adds_leading_space, collapses)

    def pipeline(self, *, can_split: bool, has_bytes: bool, has_symbols: bool) -> Json:
        """Return the normalizer, pre-tokenizer and decoder of tokenizer.json.

        `can_split` says that no token spans a space, so that text can be counted by words.
        A normalizer takes each side of an added token for a whole text. So if ordinary text
        `has_symbols` that are added tokens, it must neither trim nor put a space in front.
        """
        normalizers: list[Json] = []
        if self.charsmap:
            table = base64.b64encode(self.charsmap).decode()
            normalizers.append({"type": "Precompiled", "precompiled_charsmap": table})
        if self.collapses_spaces:
            normalizers.append({"type": "Replace", "pattern": _SPACE_RUNS, "content": " "})
        if not has_symbols:
            normalizers += [_TRIM] * self.collapses_spaces + [_PREPEND] * self.adds_space
            normalizers.append(_MARK_SPACES)
        scheme = "first" if has_symbols and self.adds_space else "never"
        words = {"type": "Metaspace", "replacement": SPACE_MARK, "prepend_scheme": scheme}
        return {
            "normalizer": in_sequence("normalizers", normalizers),
            "pre_tokenizer": words | {"split": can_split} if can_split or has_symbols else None,
            "decoder": piece_decoder(has_bytes=has_bytes, adds_space=self.adds_space),
        }


def piece_spec(
    tokens: Sequence[str],
    scores: Sequence[float],
    types: Sequence[int],
    spacing: Spacing,
    merges: list[list[str]] | None = None,
    *,
    is_bpe: bool,
    has_symbols: bool = False,
) -> Json:
    """Return the content of tokenizer.json. Without `merges`, they follow from the scores."""
    unknown = types.index(TokenType.UNKNOWN) if TokenType.UNKNOWN in types else None
    normal = {
        t: s for t, s, kind in zip(tokens, scores, types, strict=True) if kind == TokenType.NORMAL
    }
    has_bytes = TokenType.BYTE in types
    model: Json = {
        "type": "Unigram",
        "unk_id": unknown,
        "vocab": list(zip(tokens, scores, strict=True)),
    }
    if is_bpe:
        model = {
            "type": "BPE",
            "unk_token": None if unknown is None else tokens[unknown],
            "fuse_unk": True,
            "vocab": {token: token_id for token_id, token in enumerate(tokens)},
            "merges": merges or merges_for(normal),
        }
    can_split = not any(SPACE_MARK in token[1:] for token in normal)
    return {
        "added_tokens": added_tokens(tokens, types),
        **spacing.pipeline(can_split=can_split, has_bytes=has_bytes, has_symbols=has_symbols),
        "model": model | {"byte_fallback": has_bytes},
    }


def piece_obstacle(tokenizer: Tokenizer, *, compiles: bool = False) -> str | None:
    """Return why scored pieces cannot describe it. A runtime that `compiles` can put NFKC and the
    splitting at any whitespace into a charsmap."""
    has_charsmap = bool(Spacing.of(tokenizer).charsmap)
    possible = ("Precompiled", "NFC", *["NFKC"] * (compiles and not has_charsmap))
    if tokenizer.front_end.space_mark != SPACE_MARK or tokenizer.prefix or tokenizer.suffix:
        return f"it needs a tokenizer that writes spaces as {SPACE_MARK}"
    if unknown_piece(tokenizer) is None:
        return "it needs an unknown token"
    if any(token not in tokenizer.ids for token in tokenizer.byte_alphabet):
        return "it needs all 256 byte tokens, or none"
    for part in parts(tokenizer.normalizer):
        is_usual = part in (_PREPEND, _MARK_SPACES) or _only_trims(part)
        if not (is_usual or part["type"] in possible):
            return f"it has no normalizer such as {part['type']}"
    for part in parts(tokenizer.pre_tokenizer):
        # Digits would put a space before each digit, and only a charsmap makes tabs into spaces.
        is_harmless = (
            part["type"] == "Metaspace"
            or (part.get("individual_digits") and not tokenizer.adds_leading_space)
            or (part["type"] == "WhitespaceSplit" and (has_charsmap or compiles))
            or (part.get("pattern") == {"String": " "} and not tokenizer.front_end.splits_words)
        )
        if not is_harmless:
            return f"it cannot split text as this tokenizer's {part['type']} step does"
    return None


def _only_trims(normalizer: Json) -> bool:
    return normalizer["type"] == "Strip" or normalizer.get("pattern") in (
        _SPACE_RUNS,
        _TRIM["pattern"],
    )


def late_piece_obstacle(tokenizer: Tokenizer) -> str | None:
    """Name a token that would be used wrongly, as these runtimes do not split text into words."""
    cuts = [f".{SPACE_MARK}"] * tokenizer.front_end.splits_words
    cuts += [r".\p{N}|\p{N}."] * ("Digits" in part_types(tokenizer.pre_tokenizer))
    spans = regex.compile("|".join(cuts) or "(?!)", regex.DOTALL).search
    if token := next(filter(spans, ordinary_tokens(tokenizer)), None):
        return f"it does not split text into words, so it would use {tokenizer.readable(token)!r}"
    return rank_obstacle(tokenizer, finds_whole_words=False) if tokenizer.family == "BPE" else None


def piece_caveats(tokenizer: Tokenizer) -> Iterator[Caveat]:
    yield from lost_steps(tokenizer)
    spacing, is_added = Spacing.of(tokenizer), any_of(tokenizer.added_tokens)
    if spacing.charsmap or "NFKC" in part_types(tokenizer.normalizer):
        yield RARE_CHARACTERS
    found = parts(tokenizer.normalizer) + parts(tokenizer.pre_tokenizer)
    is_exact = _PREPEND in found or "WhitespaceSplit" in part_types(tokenizer.pre_tokenizer)
    keeps_ends = spacing.collapses_spaces and _TRIM not in found
    if (spacing.adds_space or keeps_ends) and not is_exact:
        yield Caveat(
            "a space at the start or the end of a text, and text after an added token",
            lambda text: (
                text.startswith((" ", SPACE_MARK))
                or (spacing.collapses_spaces and text != text.strip())
                or is_added(text)
            ),
        )
    if tokenizer.family == "BPE" and not (
        tokenizer.byte_alphabet or tokenizer.model.get("fuse_unk")
    ):
        yield Caveat(
            "a run of unknown characters",
            lambda text: any(c not in tokenizer.ids for c in text.replace(" ", SPACE_MARK)),
        )
