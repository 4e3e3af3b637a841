"""An extension that went wrong fails a named check."""

from dataclasses import replace

import pytest

from helpers.families import prose
from helpers.faulty_drafts import damaged, draft_of, failure, passed, passed_off, without

TEXTS = prose()[:20]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return draft_of("byte-level", tmp_path_factory.mktemp("base"))


def test_a_sound_extension_passes(base, tmp_path):
    draft = base.extend(TEXTS, add=50, words="pizzeria")
    assert {"request_met", "words_are_tokens", "byte_alphabet"} <= passed(draft, tmp_path)


@pytest.mark.parametrize(("setting", "value"), [("add", 1), ("add", 101), ("min_documents", 1)])
def test_a_setting_that_was_not_followed_fails(base, setting, value, tmp_path):
    asked = {"add": 100, "min_documents": 5}
    draft = passed_off(base.extend(TEXTS, **asked | {setting: value}), asked)
    assert f"request_met: {setting} was not met" in failure(draft, tmp_path)


def test_new_merges_that_rank_first_fail(base, tmp_path):
    def damage(made):
        return replace(made, merges=made.merges[-50:] + made.merges[:-50])

    assert " reachable: " in failure(damaged(base.extend(TEXTS, add=50), damage), tmp_path)


def test_a_word_that_is_a_token_only_after_a_space_fails(base, tmp_path):
    draft = damaged(base.extend(words="pizzeria"), without("pizzeria"))
    assert "words_are_tokens" in failure(draft, tmp_path)
