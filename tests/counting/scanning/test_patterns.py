"""Generated regexes cut and replace as Oniguruma's do, or are refused."""

import random
from itertools import product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from helpers.front_ends import assert_exact, front_end
from vocabsmith.counting.count import WordCounter, count_texts
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.components import GPT2_PATTERN, isolating

ATOMS = st.sampled_from(
    [
        *(
            "a",
            "s",
            " ",
            "é",
            ".",
            r"\n",
            r"\s",
            r"\S",
            r"\w",
            r"\d",
            r"\p{Lu}",
            r"\P{L}",
            r"\x{e9}",
        ),
        *("[as]", "[^a]", r"[^\s\p{L}]", "[]a]", r"[\w&&[^a]]", "[[:lower:]1]"),
    ]
)
CASELESS = st.sampled_from(["(?i:s)", "(?i:a|sa)", "(?i:[a-s]+)", "(?i:[s][s])", "(?i:1s|s)"])
LOOKS = st.sampled_from(["$", r"\z", r"(?=\s|$)", r"(?!a|\d|\z)"]) | st.builds(
    "(?{}{})".format, st.sampled_from("=!"), ATOMS
)
QUANTIFIERS = st.sampled_from(
    [*"?*+", "??", "*?", "+?", "?+", "*+", "++", "{2}", "{1,3}", "{2,}", "{,2}", "{1,2}?", "{1,2}+"]
)
PATTERNS = st.recursive(
    ATOMS | CASELESS | st.builds("{}{}".format, ATOMS, QUANTIFIERS),
    lambda parts: (
        st.builds("{}{}".format, parts, parts | LOOKS)
        | st.builds("{}{}".format, LOOKS, parts)
        | st.builds("{}|{}".format, parts, parts)
        | st.builds(
            "({}{}){}".format, st.sampled_from(["", "?:"]), parts, QUANTIFIERS | st.just("")
        )
    ),
    max_leaves=7,
)
BEHAVIORS = ["Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"]
SHORT = ["".join(text) for length in range(5) for text in product("as \n1É", repeat=length)]
TEXTS = st.lists(st.text("aaass \n1é]ÉSſß\r", max_size=24), max_size=20)
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=200)


@SEEDED
@given(PATTERNS, st.sampled_from(BEHAVIORS), st.booleans(), TEXTS)
def test_a_pattern_splits_as_in_the_library(pattern, behavior, invert, texts):
    split = front_end([], {**isolating(pattern), "behavior": behavior, "invert": invert})
    assume(not WordCounter(split).obstacle)
    assert_exact(split, [*SHORT, *texts, "".join(texts), "".join(SHORT[::7]), "ßſS aaaaa sssss"])


@settings(SEEDED, max_examples=60)
@given(PATTERNS, st.sampled_from(["", "-", "語語"]), TEXTS)
def test_a_pattern_replaces_as_in_the_library(pattern, content, texts):
    replacing = front_end([{"type": "Replace", "pattern": {"Regex": pattern}, "content": content}])
    assume(not WordCounter(replacing).obstacle)
    assert_exact(replacing, [*SHORT, *texts])


@pytest.mark.parametrize(
    "pattern",
    [
        *("(?i:ss)", "(?i:ß)", "(?i:[^a])", "(?i)a", r"\ba", "^a", "a(?=as)", r"(a)\1", "(?>a|as)"),
        *(
            "(?:as)++",
            "(?:a+?)+",
            "(?:a?)+s",
            "a{2}?s",
            "a{3,1}",
            r"\Ra",
            "a{99}",
            "(?x) a",
            r"(?=\s).*b",
            r"$(?:.)+a",
            "(?:ab){1}+",
        ),
    ],
)
def test_what_an_automaton_could_get_wrong_is_left_to_the_library(pattern):
    assert "of a regex" in WordCounter(front_end([], isolating(pattern))).obstacle


@pytest.mark.parametrize("pattern", [r"[^.!?]+[.!?]", r".*\n", r"a[^é]*é|a|\s", r"(?:\w\w)+@|s"])
def test_long_attempts_that_fail_are_not_repeated_and_hide_no_match(pattern):
    """The last text would take hours otherwise."""
    generator, split = random.Random(0), front_end([], isolating(pattern))
    weights = [200, 40, 3, 1, 1, 1, 1]
    assert_exact(
        split, ["".join(generator.choices("as é@.\n", weights, k=400)) for _ in range(200)]
    )
    assert count_texts(["a word " * 500_000], split)["count"].to_numpy().sum() >= 1


def test_a_regex_that_explodes_only_beyond_ascii_gets_a_message(monkeypatch):
    monkeypatch.setattr("vocabsmith.counting.scanning.automata._MOST_STATES", 20)
    with pytest.raises(VocabsmithError, match="Shorten its counted repeats"):
        count_texts(["café"], front_end([], isolating(r"\S*é\S{12}")))


def test_a_table_too_large_for_pairs_takes_one_character_at_a_step(monkeypatch):
    monkeypatch.setattr("vocabsmith.counting.scanning.automata._MOST_PAIR_CELLS", 0)
    assert_exact(front_end([], isolating(GPT2_PATTERN)), [*SHORT, "".join(SHORT)])
