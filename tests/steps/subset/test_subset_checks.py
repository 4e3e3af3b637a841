"""A subset that went wrong fails a named check, and a sound one does not."""

import pytest

from helpers.editing import ids_of, subsetted
from helpers.families import FAMILIES, prose, small_tokenizer
from helpers.faulty_drafts import damaged, draft_of, failure, passed, passed_off, without
from vocabsmith.steps.subset.selection import shuffled

TEXTS = prose()[:20]
RANDOM = {"size": 400, "by": "random", "seed": 7}
REPLACE = {"size": 400, "dropped": "replace", "replacement": "the"}
# The setting that is not met, what was asked for, and what the step did in its place.
MISTAKES = [
    ("size", {"size": 400}, {"size": 401}),
    ("size", {"size": 400}, {"size": 399}),
    ("fraction", {"fraction": 0.6}, {"fraction": 0.5}),
    ("keep_tokens", {"size": 400, "keep_tokens": "Ð¼Ð¸ÑĢ"}, {"size": 400}),
    ("drop_tokens", {"size": 400, "drop_tokens": "Ġthe"}, {"size": 400}),
    ("by", {"size": 400}, RANDOM),
    ("seed", RANDOM, RANDOM | {"seed": 0}),
    ("seed", RANDOM, {"size": 400}),
    ("min_count", {"min_count": 40}, {"min_count": 80}),
    ("min_count", {"min_count": 40}, {"min_count": 20}),
    ("coverage", {"coverage": 0.7}, {"coverage": 0.63}),
    ("coverage", {"coverage": 0.7}, {"coverage": 0.85}),
    ("coverage", {"coverage": 0.7}, {"coverage": 1}),
    ("max_growth", {"max_growth": 0.05}, {"max_growth": 0.1}),
    ("max_growth", {"max_growth": 0.05}, {"max_growth": 0.005}),
    ("scripts", {"scripts": "Latin"}, {"fraction": 1}),
    ("scripts", {"scripts": "Latin"}, {"scripts": "Latin", "size": 500}),
    ("ids", {"size": 400}, {"size": 400, "ids": "keep"}),
    ("segmentation", {"size": 400, "segmentation": "shortest"}, {"size": 400}),
    ("dropped", REPLACE, {"size": 400}),
    ("dropped", REPLACE, REPLACE | {"replacement": "of"}),
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return draft_of("byte-level", tmp_path_factory.mktemp("base"))


@pytest.mark.parametrize(("setting", "asked", "done"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_a_setting_that_was_not_followed_fails(base, setting, asked, done, tmp_path):
    # `subsetted` asserts that the request is met.
    subsetted(small_tokenizer("byte-level"), TEXTS, **asked)
    draft = passed_off(base.subset(TEXTS, **done), asked)
    assert f"request_met: {setting} was not met" in failure(draft, tmp_path)


def test_a_lost_byte_fails_even_if_no_text_needs_it(base, tmp_path):
    draft = base.subset(TEXTS, size=400)
    assert {"request_met", "byte_alphabet"} <= passed(draft, tmp_path)
    assert "byte_alphabet: 1 byte tokens" in failure(damaged(draft, without("Õ")), tmp_path)


def test_a_token_of_another_script_fails_even_after_a_space(tmp_path):
    tokens, draft = small_tokenizer("unigram").tokens, draft_of("unigram", tmp_path)
    spaced = [token for token in tokens if token[0] == "▁" and token[1:].isalpha()]
    draft = draft.subset(scripts="Cyrillic")
    draft = damaged(draft, lambda made: made.with_tokens(dict.fromkeys([*made.tokens, *spaced])))
    assert "request_met: scripts was not met" in failure(draft, tmp_path)


def test_a_seed_gives_the_same_order_in_every_release():
    assert ["".join(shuffled("abcdefgh", seed)) for seed in (0, 7)] == ["dehfgbac", "beadhfcg"]


@pytest.mark.parametrize("family", FAMILIES)
def test_scripts_and_seeds_are_met_in_every_family(family):
    before = small_tokenizer(family)
    after = subsetted(before, scripts=["Cyrillic"]).tokenizer
    tokens = [before.tokens[i] for i in ids_of(before, ["солнце"])[0]]
    assert ids_of(after, ["солнце"]) == [[after.ids[token] for token in tokens]]
    for seed in range(3):
        assert len(subsetted(before, size=600, by="random", seed=seed).tokenizer) == 600
