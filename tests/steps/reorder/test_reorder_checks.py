"""A reorder that went wrong fails a named check."""

import pytest

from helpers.families import prose
from helpers.faulty_drafts import damaged, draft_of, failure, passed, passed_off

TEXTS = prose()[:20]
PINS = {"</s>": 5, "<s>": 2}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return draft_of("byte-level", tmp_path_factory.mktemp("base"))


def test_a_sound_reorder_passes(base, tmp_path):
    assert {"request_met", "byte_alphabet"} <= passed(base.reorder(TEXTS, pin=PINS), tmp_path)


@pytest.mark.parametrize("pin", [{}, {"</s>": 6, "<s>": 2}], ids=["ignored", "pushed along"])
def test_a_pin_that_was_not_followed_fails(base, pin, tmp_path):
    draft = passed_off(base.reorder(TEXTS, pin=pin), {"pin": PINS})
    assert "request_met: pin was not met: the id of '</s>'" in failure(draft, tmp_path)


@pytest.mark.parametrize("order", [reversed, sorted])
def test_ids_in_another_order_fail(base, order, tmp_path):
    draft = damaged(base.reorder(TEXTS), lambda made: made.with_tokens(order(made.tokens)))
    assert "request_met: by was not met" in failure(draft, tmp_path)
