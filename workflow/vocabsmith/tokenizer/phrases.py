"""Pre-tokenizers that leave a line's words together, so that a token can span them."""

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import (
    GPT2_PATTERN,
    GPT4_PATTERN,
    GPT4O_PATTERN,
    QWEN35_PATTERN,
    QWEN_PATTERN,
    WHITESPACE_PATTERN,
    in_sequence,
    isolating,
    parts,
)

_UP_TO_A_DIGIT = r"[^\r\n\p{N}]*[^\s\p{N}]"
_TO_THE_LINE_END = r"(?:\s*[\r\n])?|\s*[\r\n]+|\s+(?!\S)|\s+"
_WITH_SLASHES = r"[^\r\n\p{N}]*[^\s\p{L}\p{M}\p{N}][\r\n]+/[\r\n/]*"
# A phrase is a run of whole words. Each pattern cuts numbers and line ends as its original does,
# and is spelt in its own way, so that the original can be told from it.
_PHRASE_PATTERNS = {
    GPT2_PATTERN: rf" ?\p{{N}}+|[\r\n]*{_UP_TO_A_DIGIT}|\s+(?!\S)|\s+",
    GPT4_PATTERN: rf"\p{{N}}{{1,3}}|{_UP_TO_A_DIGIT}{_TO_THE_LINE_END}",
    GPT4O_PATTERN: rf"\p{{N}}{{1,3}}|{_WITH_SLASHES}|{_UP_TO_A_DIGIT}{_TO_THE_LINE_END}",
    QWEN_PATTERN: rf"\p{{N}}|{_UP_TO_A_DIGIT}{_TO_THE_LINE_END}",
    QWEN35_PATTERN: rf"\p{{N}}|{_UP_TO_A_DIGIT}\p{{M}}*{_TO_THE_LINE_END}",
}
KNOWN_PATTERNS = {*_PHRASE_PATTERNS, *_PHRASE_PATTERNS.values(), WHITESPACE_PATTERN}
"""Every pattern that `train` has a name for, by word or by phrase."""


def cutting_phrases(pre_tokenizer: Json | None) -> Json | None:
    """Turn a pre-tokenizer that cuts words into one that cuts phrases.

    Returns None unless it is byte-level and ends in a named split.
    """
    *cuts, last = parts(pre_tokenizer) or [{"type": None}]
    if last["type"] != "ByteLevel" or last["add_prefix_space"]:
        return None
    *earlier, split = [*cuts, isolating(GPT2_PATTERN)] if last["use_regex"] else cuts or [{}]
    for words, phrases in _PHRASE_PATTERNS.items():
        if split == isolating(words):
            members = [*earlier, isolating(phrases), {**last, "use_regex": False}]
            return in_sequence("pretokenizers", members)
    return None


def cutting_words(pre_tokenizer: Json | None) -> Json | None:
    """Turn a pre-tokenizer that cuts phrases back into one that cuts words. Others stay."""
    members = parts(pre_tokenizer)
    for words, phrases in _PHRASE_PATTERNS.items():
        if isolating(phrases) in members:
            cuts = [isolating(words) if one == isolating(phrases) else one for one in members]
            return in_sequence("pretokenizers", cuts)
    return pre_tokenizer


def cuts_phrases(pre_tokenizer: Json | None) -> bool:
    return cutting_words(pre_tokenizer) != pre_tokenizer
