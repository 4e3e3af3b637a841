"""Every fast way of counting gives the plain way's words."""

from dataclasses import replace
from itertools import product

import pyarrow as pa
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from families import prose, small_tokenizer
from real_tokenizers import real_tokenizer
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.counting import stable_characters
from vocabsmith.counting.count import word_counter
from vocabsmith.counting.plain import PlainCounter
from vocabsmith.counting.words import commonest_first
from vocabsmith.tokenizer.front_end import AddedToken, FrontEnd

BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,
    "use_regex": True,
}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
SQUEEZE = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"}
STRIP_RIGHT = {"type": "Strip", "strip_left": False, "strip_right": True}


def squeezing():
    normalizers = [real_tokenizer("t5").normalizer, STRIP_RIGHT, SQUEEZE]
    return FrontEnd((), {"type": "Sequence", "normalizers": normalizers}, METASPACE)


FRONT_ENDS = {
    **{
        name: lambda name=name: real_tokenizer(name).front_end
        for name in ("gpt2", "smollm2", "roberta", "modernbert", "bert", "t5")
    },
    **{
        name: lambda name=name: small_tokenizer(name).front_end
        for name in ("llama3", "qwen", "wordpiece", "unigram", "wordlevel")
    },
    "prefix-space": lambda: FrontEnd((), None, {**BYTE_LEVEL, "add_prefix_space": True}),
    "nfkc": lambda: FrontEnd((), {"type": "NFKC"}, BYTE_LEVEL),
    "lowercase": lambda: FrontEnd((), {"type": "Lowercase"}, BYTE_LEVEL),
    "composing-bert": lambda: FrontEnd((), {"type": "NFC"}, {"type": "BertPreTokenizer"}),
    "metaspace-first": lambda: FrontEnd((), None, {**METASPACE, "prepend_scheme": "first"}),
    "squeezing": squeezing,
}
PIECES = [
    *"ast1.='_ \n\r\t\x0b\x1cé語²“ſİΣ▁¨",
    *"\u0301\u0338\xa0\u2028\u3000\u200b\u0600\x85\ufffd",
    *("  ", "'ll", "123", "<s>", "<mask>", "<|endoftext|>", "[MASK]", "</s>", "🙂"),
]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), max_size=30)
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=25)


def counted(counter, texts):
    counter.add(pa.array(texts, pa.large_string()))
    return commonest_first(counter.table()).to_pydict()


def assert_exact(front_end, texts):
    assert counted(word_counter(front_end), texts) == counted(PlainCounter(front_end), texts)


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_every_short_string_and_real_text(name):
    front_end = FRONT_ENDS[name]()
    assert word_counter(front_end).method.startswith("fast")
    short = [
        "".join(text) for length in range(5) for text in product("s1.' \n\té\xa0", repeat=length)
    ]
    assert_exact(front_end, [*short, *AWKWARD_TEXTS, *prose()[:40]])


@pytest.mark.parametrize("name", FRONT_ENDS)
@SEEDED
@given(texts=TEXTS)
def test_random_texts(name, texts):
    assert_exact(FRONT_ENDS[name](), texts)


@settings(SEEDED, max_examples=150)
@given(
    texts=TEXTS,
    name=st.sampled_from(["gpt2", "qwen", "lowercase", "unigram", "metaspace-first", "wordpiece"]),
    token=st.builds(
        AddedToken,
        content=st.sampled_from(["a", "s t", " a", "  ", "\n", ".", "A", "é", "1 "]),
        **dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), st.booleans()),
    ).filter(lambda token: token.content.strip() or not (token.lstrip or token.rstrip)),
)
def test_any_added_token(texts, name, token):
    assert_exact(replace(FRONT_ENDS[name](), added=(token,)), [*texts, "as t a  1 .\n a s t"])


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "qwen"])
def test_every_stable_character(name):
    everything = "".join(map(chr, range(0xD800)))
    characters = regex.findall(
        f"[{stable_characters.LETTERS}{stable_characters.MARKS}]", everything
    )
    runs = ("".join(characters[i : i + 40]) for i in range(0, len(characters), 40))
    contractions = (f"a'{c}1" for c in characters if c < "\u3000")
    assert_exact(FRONT_ENDS[name](), [*(f"a{run}." for run in runs), *contractions])


def test_a_cut_never_looks_into_the_next_document():
    assert_exact(FRONT_ENDS["gpt2"](), ["a  ", "b", "c\n\n", "d", "", " e"])


@pytest.mark.parametrize(
    "front_end",
    [
        FrontEnd((), {"type": "Prepend", "prepend": "x"}, BYTE_LEVEL),
        FrontEnd((), {"type": "Strip", "strip_left": True, "strip_right": True}, METASPACE),
        FrontEnd((), None, {"type": "Digits", "individual_digits": False}),
        FrontEnd((), None, None),
    ],
)
def test_a_front_end_that_is_not_known_to_be_safe_is_counted_plainly(front_end):
    assert word_counter(front_end).method == "plain"
