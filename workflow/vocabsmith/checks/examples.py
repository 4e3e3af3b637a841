"""Short texts with their token boundaries, for the report to colour."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vocabsmith.checks.reloaded import ReloadedTokenizer

_CHARACTERS = 220


@dataclass(frozen=True)
class Span:
    """A stretch of a text, and the ids that cover it."""

    text: str
    ids: list[int]
    unknown: bool = False


@dataclass(frozen=True)
class Illustrations:
    """What the report's page draws, beside its figures. Both are by side: base or result."""

    examples: list[dict[str, list[Span] | None]] = field(default_factory=list)
    lengths: dict[str, list[int]] = field(default_factory=dict)
    """Of each sampled document, in tokens."""


def boundary_examples(
    base: "ReloadedTokenizer | None", result: "ReloadedTokenizer", texts: Sequence[str]
) -> list[dict[str, list[Span] | None]]:
    """Cut the start of each text into tokens, with the base and with the result."""
    return [
        {"base": _spans(base, text) if base else None, "result": _spans(result, text)}
        for text in map(_excerpt, texts)
    ]


def _excerpt(text: str) -> str:
    if len(text) <= _CHARACTERS:
        return text
    return text[:_CHARACTERS].rpartition(" ")[0] or text[:_CHARACTERS]


def _spans(reloaded: "ReloadedTokenizer", text: str) -> list[Span]:
    """Cut a text into stretches, each with the ids that cover it.

    One character can take several byte tokens, and whitespace that the tokenizer skips takes none.
    """
    ids, offsets = reloaded.encoder.encode_with_offsets([text])[0]
    tokenizer = reloaded.tokenizer
    spans: list[Span] = []
    position = 0
    for token_id, (start, end) in zip(ids, offsets, strict=True):
        token = tokenizer.tokens[token_id]
        if spans and end <= position:
            spans[-1].ids.append(token_id)
            continue
        # Offsets may leave out the space that a token begins with.
        if start > position and not tokenizer.token_bytes(token)[:1].isspace():
            spans.append(Span(text[position:start], []))
            position = start
        piece = text[position:end]
        is_unknown = token == tokenizer.unknown and piece != tokenizer.readable(token)
        spans.append(Span(piece, [token_id], is_unknown))
        position = max(position, end)
    if position < len(text):
        spans.append(Span(text[position:], []))
    return spans
