"""A compiled front end finds the words that `tokenizers` finds."""

import sys
import unicodedata
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from helpers.families import prose, small_tokenizer
from helpers.front_ends import FIRST, FRONT_ENDS, GPT2, STRIP_RIGHT, assert_exact, front_end
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.counting.count import WordCounter, count_texts, slowness_note
from vocabsmith.counting.scanning.characters import attaching
from vocabsmith.tokenizer.components import isolating
from vocabsmith.tokenizer.front_end import AddedToken

PIECES = [
    *"astA1.='_ \n\r\t\x0b\x1c\x01é語²“ſİΣ▁¨ﬁ가ｶﾞำ",
    *"\u0301\u0323\u0338\xa0\u2028\u3000\u200b\u200d\u0600\x85\ufffd\u1100\u1161\u11a8",
    *("  ", "'ll", "123", "<s>", "<mask>", "<|endoftext|>", "[MASK]", "</s>", "🙂", "🇫🇮"),
]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), max_size=30)
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=25)
CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_short_strings_and_real_text_split_as_in_the_library(name):
    assert WordCounter(FRONT_ENDS[name]()).method == "fast"
    short = [
        "".join(text) for length in range(5) for text in product("s1.' \n\té\xa0", repeat=length)
    ]
    pairs = list(map("".join, product(PIECES, repeat=2)))
    assert_exact(FRONT_ENDS[name](), [*short, *pairs, *AWKWARD_TEXTS, *prose()[:40]])


@pytest.mark.parametrize("name", FRONT_ENDS)
@SEEDED
@given(texts=TEXTS)
def test_random_texts_split_as_in_the_library(name, texts):
    assert_exact(FRONT_ENDS[name](), texts)


@settings(SEEDED, max_examples=200)
@given(
    texts=TEXTS,
    name=st.sampled_from(["gpt2", "lowercase", "unigram", "metaspace-first", "whole", "wordpiece"]),
    tokens=st.lists(
        st.builds(
            AddedToken,
            content=st.sampled_from(["a", "as", "s t", " a", "  ", "\n", ".", "A", "é", "1 "]),
            **dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), st.booleans()),
        ),
        min_size=1,
        max_size=3,
        unique_by=lambda token: token.content,
    ),
)
def test_any_added_tokens_match_as_in_the_library(texts, name, tokens):
    added = replace(FRONT_ENDS[name](), added=tuple(tokens))
    assume(not WordCounter(added).obstacle)
    assert_exact(added, [*texts, "as t a  1 .\n a s t", "a     é.²a_a \u3000 A\n\n"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["smollm2", "gpt-4o", "qwen-3.5", "deepseek", "bert", "t5", "unaccented"]
)
def test_every_code_point_of_the_planes_in_use(name):
    """Each stands between two letters. Those in use also follow a space and an apostrophe."""
    used = [c for c in CHARACTERS if unicodedata.category(c) not in ("Cn", "Co", "Lo")]
    tried = [c for c in CHARACTERS if ord(c) >> 16 in (0, 1, 2, 3, 14) or ord(c) % 101 == 0]
    marked = [*(f"a{c}" for c in tried), *(f" {c}'{c}1" for c in used)]
    texts = ["".join(marked[at : at + 500]) for at in range(0, len(marked), 500)]
    assert_exact(FRONT_ENDS[name](), texts)


def test_whatever_composes_or_is_reordered_counts_as_attaching():
    joined = {c for c in CHARACTERS[:0x10000] if unicodedata.combining(c)}
    for character in CHARACTERS[:0x10000]:
        if len(parts := unicodedata.decomposition(character).split()) == 2 and "<" not in parts[0]:
            joined.add(chr(int(parts[1], 16)))
    joined |= set(unicodedata.normalize("NFD", "".join(map(chr, range(0xAC00, 0xD7A4)))))
    joined |= {c for c in CHARACTERS[:0x10000] if unicodedata.normalize("NFKD", c)[0] in joined}
    # These start with a consonant, which attaches to nothing before it.
    starters = {c for c in joined if "\u1100" <= unicodedata.normalize("NFKD", c) < "\u1160"}
    assert attaching("".join(joined)) >= joined - starters


def test_marks_are_reordered_across_what_bert_deletes():
    texts = [f"\U0001d16d{deleted * 2}\U0001d165" for deleted in "\0\x01\ufffd\ue000"]
    assert_exact(FRONT_ENDS["bert"](), texts)


def test_a_word_never_reaches_into_the_next_text():
    assert_exact(FRONT_ENDS["gpt2"](), ["a  ", "b", "c\n\n", "d", "", " e", "<|endof", "text|>"])


def test_words_that_differ_in_one_byte_anywhere_are_told_apart():
    words = ["a" * at + last + "a" * n for at in range(20) for n in range(20) for last in "b\0"]
    assert_exact(front_end([]), [*words, *words[::3], *map(str, range(20_000))])


@pytest.mark.parametrize(
    ("unusual", "obstacle"),
    [
        (front_end([], "UnicodeScripts"), "UnicodeScripts"),
        (front_end([], isolating(r"(?<=[a-z])[A-Z]"), GPT2), "(?<=[a-z"),
        (front_end([], isolating(r"\d*")), "empty text"),
        (front_end([], isolating("[ab]*a[ab]{14}")), "states"),
        (front_end([{**STRIP_RIGHT, "strip_left": True}], FIRST), "prepend_scheme"),
    ],
)
def test_what_cannot_be_compiled_is_counted_by_the_library(unusual, obstacle):
    unusual = replace(unusual, added=(AddedToken("<s>"),))
    counter = WordCounter(unusual)
    assert counter.method == "plain" and obstacle in counter.obstacle
    assert obstacle in slowness_note(counter.obstacle, 1)
    assert not slowness_note(counter.obstacle, 0.001)
    assert_exact(unusual, [*AWKWARD_TEXTS, " a<s>b 12", "", *prose()[:3]])


def test_seams_lie_where_they_always_have():
    """`extend` learns from these words, so moving a seam would change ids."""
    seamed = replace(small_tokenizer("llama2").front_end, seams=("a ", "a.", ".a", "? ", "00"))
    words = count_texts(["a.b\tc é 12\xa0 x— y。 z"], seamed)["word"].to_pylist()
    assert words == ["▁a", ".", "b\tc", "▁é", "▁1", "2\xa0▁x—▁y。▁z"]
