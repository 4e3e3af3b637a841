"""`ids: keep`: every dropped id holds a placeholder that no text encodes to."""

from dataclasses import replace

from vocabsmith.tokenizer.components import in_sequence, parts
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.spelling import placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NO_PLAIN_SPACE = {"type": "Replace", "pattern": {"String": "<dropped "}, "content": "<dropped\xa0"}


def with_placeholders(smaller: Tokenizer, base_tokens: tuple[str, ...]) -> Tokenizer:
    tokens = tuple(
        token if token in smaller.ids else placeholder(token_id)
        for token_id, token in enumerate(base_tokens)
    )
    if not _can_match_placeholders(smaller):
        return replace(smaller, tokens=tokens)
    normalizer = in_sequence("normalizers", [*parts(smaller.normalizer), _NO_PLAIN_SPACE])
    return replace(smaller, tokens=tokens, normalizer=normalizer)


def _can_match_placeholders(tokenizer: Tokenizer) -> bool:
    """Nearly every front end cuts at a plain space or respells it, and merges never reach one."""
    if tokenizer.family == "BPE" and not tokenizer.model.get("ignore_merges"):
        return False
    words = WordSplitter.without_added_tokens(tokenizer.front_end).words(placeholder(0))
    return any(placeholder(0) in word for word in words)
