"""Front ends of published tokenizers and of our own, and the library as their oracle."""

from collections import Counter

import pytest

from helpers.families import small_tokenizer
from helpers.real_tokenizers import real_tokenizer
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.words import commonest_first, word_table
from vocabsmith.tokenizer.components import GPT4_PATTERN, in_sequence, isolating
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd

_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _ENDING = r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
GPT4O = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_ENDING}|{_LEAD}{_UPPER}+{_LOWER}*{_ENDING}|\p{{N}}{{1,3}}"
    rf"| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"
)
QWEN_3_5 = (
    rf"{_ENDING[:-1]}|{_LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}"
    rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}"
)
DEEPSEEK = (
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|"
    + _SPACES,
)
POSSESSIVE = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
GPT2 = {**BYTES, "use_regex": True}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
FIRST = {**METASPACE, "prepend_scheme": "first"}
SQUEEZE = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"}
MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
STRIP_RIGHT = {"type": "Strip", "strip_left": False, "strip_right": True}


def front_end(normalizers, *pre_tokenizers):
    """A string stands for a part that has no settings."""
    normalizers, pre_tokenizers = (
        [{"type": part} if isinstance(part, str) else part for part in some]
        for some in (normalizers, pre_tokenizers)
    )
    return FrontEnd(
        (), in_sequence("normalizers", normalizers), in_sequence("pretokenizers", pre_tokenizers)
    )


FRONT_ENDS = {
    **{
        name: lambda name=name: real_tokenizer(name).front_end
        for name in ("gpt2", "smollm2", "roberta", "modernbert", "bert", "t5")
    },
    **{
        name: lambda name=name: small_tokenizer(name).front_end
        for name in ("llama3", "qwen", "wordpiece", "unigram", "wordlevel")
    },
    "gpt-4o": lambda: front_end([], isolating(GPT4O), BYTES),
    "qwen-3.5": lambda: front_end(["NFC"], isolating(QWEN_3_5), BYTES),
    "deepseek": lambda: front_end([], *map(isolating, DEEPSEEK), BYTES),
    "possessive": lambda: front_end([], isolating(POSSESSIVE), BYTES),
    "inverted": lambda: front_end(
        [], {**isolating(GPT4_PATTERN), "behavior": "Removed", "invert": True}, BYTES
    ),
    "falcon": lambda: front_end(
        [],
        {"type": "Punctuation", "behavior": "Contiguous"},
        GPT2,
        {"type": "Digits", "individual_digits": False},
        isolating("[0-9][0-9][0-9]"),
    ),
    "gemma": lambda: front_end(
        [MARK_SPACES],
        {**isolating(""), "pattern": {"String": " "}, "behavior": "MergedWithPrevious"},
    ),
    "prefix-space": lambda: front_end([], {**GPT2, "add_prefix_space": True}),
    "nfkc": lambda: front_end(["NFKC"], FIRST),
    "lowercase": lambda: front_end(["Lowercase"], GPT2),
    "unaccented": lambda: front_end(["Nmt", "NFKD", "StripAccents"], "Whitespace"),
    "metaspace-first": lambda: front_end([], FIRST),
    "squeezing": lambda: front_end([real_tokenizer("t5").normalizer, STRIP_RIGHT, SQUEEZE], FIRST),
    "whole": lambda: front_end(
        [{**STRIP_RIGHT, "strip_left": True}, {"type": "Prepend", "prepend": "▁"}, MARK_SPACES]
    ),
    "fixed": lambda: front_end(
        ["ByteLevel"],
        {"type": "CharDelimiterSplit", "delimiter": "."},
        {"type": "FixedLength", "length": 3},
    ),
}


def assert_exact(front_end, texts):
    ((words, added),) = WordSplitter(front_end).split_groups([texts])
    expected, found = word_table(Counter(words), Counter(added)), count_texts(texts, front_end)
    expected, found = (table.select(["word", "count", "added"]) for table in (expected, found))
    if not commonest_first(found).equals(commonest_first(expected)):
        expected, found = (
            {tuple(row.values()) for row in t.to_pylist()} for t in (expected, found)
        )
        pytest.fail(f"{sorted(found - expected)[:9]} in place of {sorted(expected - found)[:9]}")
