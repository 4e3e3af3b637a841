"""`max_growth`, held to the lengths that `tokenizers` itself gives."""

from dataclasses import replace

import pytest

from helpers.editing import ids_of, subsetted
from helpers.families import FAMILIES, FOREIGN, prose, small_tokenizer
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.front_end import AddedToken

TEXTS = prose()[:15]


def growth(base, result, texts=TEXTS):
    before, after = (sum(map(len, ids_of(one, texts))) for one in (base, result))
    return after / before - 1


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "wordlevel"])
@pytest.mark.parametrize("limit", [0, 0.03, 0.2])
def test_the_size_is_the_least_that_meets_the_budget(family, limit):
    base = small_tokenizer(family)
    made = subsetted(base, TEXTS, max_growth=limit)
    size = len(made.tokenizer)
    assert made.metrics["training_growth"] == growth(base, made.tokenizer) <= limit
    assert growth(base, subsetted(base, TEXTS, size=int(size * 0.985)).tokenizer) > limit
    assert made.tokenizer.tokens == subsetted(base, TEXTS, size=size).tokenizer.tokens


@pytest.mark.parametrize("settings", [{"ids": "keep"}, {"segmentation": "shortest"}])
def test_it_goes_with_other_settings(settings):
    base = small_tokenizer("byte-level")
    result = subsetted(base, TEXTS, max_growth=0.05, **settings).tokenizer
    assert 0.04 < growth(base, result) <= 0.05


def test_a_boundless_budget_leaves_what_has_to_stay():
    assert len(subsetted(small_tokenizer("byte-level"), TEXTS, max_growth=99).tokenizer) == 260


def test_a_budget_that_other_settings_have_spent_is_refused():
    with pytest.raises(VocabsmithError, match=r"allows 1\.00%.* alone make the text .* longer"):
        subsetted(small_tokenizer("byte-level"), FOREIGN, max_growth=0.01, scripts="Latin")


def test_where_length_cannot_be_told_it_is_refused():
    with pytest.raises(VocabsmithError, match="looks up whole entries"):
        subsetted(small_tokenizer("wordlevel"), TEXTS, max_growth=0.1)
    with pytest.raises(VocabsmithError, match="never grows"):
        validate(Subset, {"max_growth": 0.1, "dropped": "replace"})
    with pytest.raises(VocabsmithError, match="size and max_growth"):
        validate(Subset, {"max_growth": 0, "size": 300})
    base = small_tokenizer("byte-level")
    added = (*base.added, AddedToken("<x>", special=False))
    base = replace(base, tokens=(*base.tokens, "<x>"), added=added)
    with pytest.raises(VocabsmithError, match="without '<x>'"):
        subsetted(base, ["a<x>b"], max_growth=0.1, drop_tokens="<x>")
