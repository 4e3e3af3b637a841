"""Short texts with their token boundaries, for the report to colour."""

from collections.abc import Sequence

from vocabsmith.checks.subject import Subject
from vocabsmith.jsonfiles import Json

_CHARACTERS = 220


def boundary_examples(base: Subject | None, result: Subject, texts: Sequence[str]) -> list[Json]:
    return [
        {"base": _spans(base, text) if base else None, "result": _spans(result, text)}
        for text in map(_excerpt, texts)
    ]


def _excerpt(text: str) -> str:
    if len(text) <= _CHARACTERS:
        return text
    return text[:_CHARACTERS].rpartition(" ")[0] or text[:_CHARACTERS]


def _spans(subject: Subject, text: str) -> list[Json]:
    """The whole text in stretches, each with the ids that cover it. One character can take
    several byte tokens, and whitespace that the tokenizer skips takes none."""
    ids, offsets = subject.encoder.encode_with_offsets([text])[0]
    tokenizer = subject.tokenizer
    spans: list[Json] = []
    position = 0
    for token_id, (start, end) in zip(ids, offsets, strict=True):
        token = tokenizer.tokens[token_id]
        if spans and end <= position:
            spans[-1]["ids"].append(token_id)
            continue
        # Offsets may leave out the space that a token begins with.
        if start > position and not tokenizer.token_bytes(token)[:1].isspace():
            spans.append({"text": text[position:start], "ids": [], "unknown": False})
            position = start
        piece = text[position:end]
        is_unknown = token == tokenizer.unknown and piece != tokenizer.readable(token)
        spans.append({"text": piece, "ids": [token_id], "unknown": is_unknown})
        position = max(position, end)
    if position < len(text):
        spans.append({"text": text[position:], "ids": [], "unknown": False})
    return spans
