"""Training that went wrong fails a named check, and sound training does not."""

from dataclasses import replace
from functools import cache

import pytest

import vocabsmith
from helpers.families import prose
from helpers.faulty_drafts import damaged, failure, passed, passed_off
from helpers.training import SETUPS, made_up_text, trained
from vocabsmith.tokenizer.phrases import cutting_words

TEXTS = prose()[:20]
ASKED = {
    "pipeline": {
        "size": 400,
        "split": "gpt4o",
        "split_digits": True,
        "reserved": 3,
        "lowercase": True,
        "normalize": "nfkc",
        "max_token_length": 4,
        "special_tokens": ["<s>", "<x>"],
        "roles": {"eos": "<|end|>"},
        "template": "bos_eos",
    },
    "superwords": {"size": 700, "superwords": 0.3, "split": "gpt4", "max_token_length": 6},
    "rare": {"size": 900, "min_count": 100, "pattern": r" ?\w+"},
    "private": {"size": 600, "min_documents": 5},
    "clean": {"size": 600, "count": "documents", "exclude": ["e[rs]"], "min_documents": 1},
    "bert": {"size": 500, "algorithm": "wordpiece", "alphabet": "characters"},
}
# What was asked for, and the one setting that the step took to be something else.
MISTAKES = [
    ("pipeline", "size", 330),
    ("pipeline", "max_token_length", None),
    ("pipeline", "split", "gpt2"),
    ("pipeline", "split_digits", False),
    ("pipeline", "lowercase", False),
    ("pipeline", "normalize", "nfc"),
    ("pipeline", "special_tokens", ["<x>", "<s>"]),
    ("pipeline", "roles", {}),
    ("pipeline", "reserved", 2),
    ("clean", "count", "occurrences"),
    ("clean", "exclude", ["er"]),
    ("pipeline", "template", None),
    ("superwords", "superwords", 0.15),
    ("superwords", "superwords", 0.31),
    ("superwords", "max_token_length", None),
    ("superwords", "split", "gpt2"),
    ("rare", "min_count", 1),
    ("private", "min_documents", 2),
    ("rare", "pattern", r" ?\w+|\n"),
    ("bert", "algorithm", "bpe"),
]


@cache
def sound(name):
    return vocabsmith.train(TEXTS, **ASKED[name])


def with_pair_template(change):
    return lambda made: replace(
        made, post_processor=made.post_processor | {"pair": change(made.post_processor["pair"])}
    )


def in_first_segment(items):
    return [{kind: part | {"type_id": 0} for kind, part in item.items()} for item in items]


def with_digits_together(made):
    digits, *rest = made.pre_tokenizer["pretokenizers"]
    cuts = [digits | {"individual_digits": False}, *rest]
    return replace(made, pre_tokenizer=made.pre_tokenizer | {"pretokenizers": cuts})


def cutting_at_spaces(made):
    return replace(made, pre_tokenizer=cutting_words(made.pre_tokenizer))


def with_superwords_ranked_first(made):
    return replace(made, merges=made.merges[-210:] + made.merges[:-210])


@pytest.mark.parametrize("name", ASKED)
def test_sound_training_passes(name, tmp_path):
    assert "request_met" in passed(sound(name), tmp_path)


@pytest.mark.parametrize(("name", "setting", "value"), MISTAKES, ids=[row[1] for row in MISTAKES])
def test_a_setting_that_was_not_followed_fails(name, setting, value, tmp_path):
    draft = passed_off(vocabsmith.train(TEXTS, **ASKED[name] | {setting: value}), ASKED[name])
    assert f"request_met: {setting} was not met" in failure(draft, tmp_path)


@pytest.mark.parametrize(
    ("name", "setting", "damage"),
    [
        ("pipeline", "split_digits", with_digits_together),
        ("superwords", "superwords", cutting_at_spaces),
        ("superwords", "superwords", with_superwords_ranked_first),
        ("bert", "template", with_pair_template(in_first_segment)),
        ("bert", "template", with_pair_template(lambda items: items[:-1])),
    ],
)
def test_a_damaged_result_fails(name, setting, damage, tmp_path):
    found = failure(damaged(sound(name), damage), tmp_path)
    assert f"request_met: {setting} was not met" in found


@pytest.mark.parametrize("setup", SETUPS)
def test_min_count_is_met_by_every_algorithm(setup):
    texts = [*made_up_text(0, 40), "aaaaaaaaa abababab"]
    # `trained` asserts that the request is met.
    few, many = (trained(texts, size=3000, min_count=n, **SETUPS[setup]) for n in (40, 3))
    assert len(few.tokenizer) < len(many.tokenizer)
