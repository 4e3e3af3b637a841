"""One set of invariants for subset and reorder, over every family. `tokenizers` is the judge."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.editing import oracle, reordered, subsetted
from helpers.families import FAMILIES, prose, small_tokenizer, trained
from helpers.real_tokenizers import real_tokenizer
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.tokenizer.faults import structural_faults
from vocabsmith.tokenizer.id_map import base_ids

pytestmark = pytest.mark.slow

REAL = ("gpt2", "roberta", "smollm2", "modernbert", "bert", "t5", "xlm-roberta", "whisper")


def named(tokenizer, rows):
    return [[tokenizer.tokens[i] for i in row] for row in rows]


def assert_invariants(base, result, texts, *, same_split=True):
    old, new = oracle(base), oracle(result)
    assert not structural_faults(result.to_spec())
    assert new.get_vocab() == result.ids
    assert base.special_tokens <= result.special_tokens
    assert named(result, [new.encode("").ids]) == named(base, [old.encode("").ids])
    survivors = set(result.tokens) & set(base.tokens)
    assert [base.tokens[i] for i in base_ids(base, result) if i >= 0] == [
        token for token in result.tokens if token in survivors
    ]
    texts = [*texts, *sorted({word for text in texts for word in text.split()})]
    before, after = (
        [e.ids for e in t.encode_batch_fast(texts, add_special_tokens=False)] for t in (old, new)
    )
    for text, was, now in zip(texts, named(base, before), named(result, after), strict=True):
        assert survivors.issuperset(now), text
        if same_split and survivors.issuperset(was) and base.unknown not in was:
            assert now == was, text
    if result.byte_alphabet:
        decoded = zip(
            texts, old.decode_batch(before, False), new.decode_batch(after, False), strict=True
        )
        assert all(now == text for text, was, now in decoded if was == text)
    for token in survivors - base.added_tokens - set(base.byte_alphabet):
        word = token.removesuffix(base.suffix)
        if [piece.id for piece in old.model.tokenize(word)] == [base.ids[token]]:
            assert [piece.id for piece in new.model.tokenize(word)] == [result.ids[token]]


@pytest.mark.parametrize("name", [*FAMILIES, *REAL])
def test_subset_then_reorder_keeps_the_invariants(name):
    base = real_tokenizer(name) if name in REAL else small_tokenizer(name)
    size, training = 2000 if name in REAL else len(base) - 200, prose()[:25]
    held_out = [*prose()[100:106], *AWKWARD_TEXTS]
    outcome = subsetted(base, training, size=size, keep=["The unhappiest cat"])
    assert len(outcome.tokenizer) == size and outcome.reasons.keys() == set(
        outcome.tokenizer.tokens
    )
    result = reordered(outcome.tokenizer, training).tokenizer
    assert set(result.tokens) == set(outcome.tokenizer.tokens)
    assert_invariants(base, result, held_out)
    if base.unknown and base.family != "WordLevel":
        unknowns = [
            sum(e.ids.count(v.ids[v.unknown]) for e in oracle(v).encode_batch_fast(training))
            for v in (base, result)
        ]
        assert unknowns[1] <= unknowns[0]


@pytest.mark.parametrize("family", FAMILIES)
def test_kept_ids_stay_in_every_family(family):
    base = small_tokenizer(family)
    result = subsetted(base, prose()[:25], size=len(base) - 200, ids="keep").tokenizer
    assert len(result) == len(base) and len(result.dropped_ids) == 200
    assert all(base_id in (-1, i) for i, base_id in enumerate(base_ids(base, result)))
    assert_invariants(base, result, [*prose()[100:106], *AWKWARD_TEXTS])


@pytest.mark.parametrize("family", [f for f in FAMILIES if f not in ("wordpiece", "suffixed")])
def test_shortest_works_in_every_family_that_allows_it(family):
    base = small_tokenizer(family)
    result = subsetted(base, prose()[:25], size=len(base) - 200, segmentation="shortest").tokenizer
    assert len(result) == len(base) - 200
    assert_invariants(base, result, [*prose()[100:106], *AWKWARD_TEXTS], same_split=False)


@pytest.mark.parametrize("family", [f for f in FAMILIES if f != "suffixed"])
def test_replace_works_in_every_family_that_allows_it(family):
    base = small_tokenizer(family)
    options = {"dropped": "replace", "replacement": "the", "keep": ["is"]}
    tokenizer = oracle(subsetted(base, prose()[:5], size=1, **options).tokenizer)
    assert tokenizer.decode(tokenizer.encode("the cat is other").ids) == "the the is the"


@pytest.mark.parametrize("family", FAMILIES)
@settings(derandomize=True, deadline=None, database=None, max_examples=12)
@given(
    texts=st.lists(st.text("aaabbc  .ж", min_size=5, max_size=40), min_size=6, max_size=20),
    share=st.floats(0, 1),
    by=st.sampled_from(["frequency", "random"]),
    ids=st.sampled_from(["compact", "keep"]),
)
def test_random_tokenizers_keep_the_invariants(family, texts, share, by, ids):
    texts = ["a b c . ж", *texts]
    base = trained(family, texts, 300 if family in ("byte-level", "llama3", "qwen") else 50)
    floor = len(subsetted(base, texts[::2], min_count=10**6).tokenizer)
    size = floor + int(share * (len(base) - floor))
    result = subsetted(base, texts[::2], size=size, by=by, ids=ids).tokenizer
    assert len(result) - len(result.dropped_ids) == size
    assert_invariants(base, result, texts)
    assert_invariants(base, reordered(base, texts).tokenizer, texts)
