"""The base's predictions, regrouped for another vocabulary."""

import pytest

torch = pytest.importorskip("torch")

from helpers.editing import bpe, subsetted  # noqa: E402
from helpers.families import FOREIGN, prose, small_tokenizer  # noqa: E402
from vocabsmith.outputs.calibration.tuning.soft_targets import Regrouping  # noqa: E402

CPU = torch.device("cpu")


def spelling(tokens, merges=""):
    return bpe(f"_ {tokens}", merges)


def test_a_dropped_token_hands_its_probability_to_its_pieces():
    base = spelling("c a t r ca cat car", "c+a ca+t ca+r")
    result = base.with_tokens(["_", "ca", "c", "a", "t", "r"])
    regrouping = Regrouping(base, result, len(base), CPU)
    (window,) = regrouping.windows(["cat"], 9, 1)
    assert [(one.position, one.base_position) for one in window.aligned] == [(0, 0), (1, 0)]
    logits = torch.tensor([[0, 0.1, 0.1, 0.1, 0.1, 0.2, 0.3, 0.1]] * 2).log()
    first, second = regrouping.targets(logits, [one.pieces for one in window.aligned]).tolist()
    assert first == pytest.approx([0, 0.6, 0.1, 0.1, 0.1, 0.1])
    assert second == pytest.approx([0, 0, 0, 0, 0.75, 0.25])
    assert not regrouping.only_adds


def test_a_new_token_is_in_the_group_of_its_first_piece():
    base, result = spelling("c a t"), spelling("c a t at cat", "a+t c+at")
    regrouping = Regrouping(base, result, len(base), CPU)
    assert regrouping.groups.tolist() == [0, 1, 2, 3, 2, 1] and regrouping.only_adds
    (window,) = regrouping.windows(["catat"], 9, 1)
    assert [(one.position, one.base_position) for one in window.aligned] == [(0, 0), (1, 3)]


@pytest.mark.parametrize("family", ["byte-level", "llama3", "llama2", "metaspace"])
def test_a_base_that_knew_the_text_would_point_at_each_of_the_results_tokens(family):
    base = small_tokenizer(family)
    result = subsetted(base, prose()[:9], size=len(base) - 250).tokenizer
    regrouping = Regrouping(base, result, len(base), CPU)
    texts = [*(text[:150] for text in prose()[20:30]), FOREIGN[0]]
    right = []
    for window in regrouping.windows(texts, 400, 1):
        assert len(window.aligned) > 0.8 * len(window.ids)
        known = torch.tensor([window.base_ids[one.base_position + 1] for one in window.aligned])
        logits = torch.nn.functional.one_hot(known, len(base)) * 50.0
        targets = regrouping.targets(logits, [one.pieces for one in window.aligned])
        own = torch.tensor([window.ids[one.position + 1] for one in window.aligned])
        right += (targets.argmax(1) == own).tolist()
    # Now and then a piece of a dropped token merges with the token beside it.
    assert sum(right) > 0.95 * len(right)
