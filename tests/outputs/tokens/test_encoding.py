"""Encoding each distinct word once gives the ids of `tokenizers`, text by text."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.families import FAMILIES, prose, small_tokenizer
from helpers.real_tokenizers import real_tokenizer
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.counting.word_ids import WordIds
from vocabsmith.outputs.tokens import encoding, word_cache
from vocabsmith.outputs.tokens.encoding import BulkEncoder
from vocabsmith.strings import in_batches
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.tokenizer import Tokenizer

PIECES = [*"ast1.=' \n\r\té語▁\u0301\xa0\u0600", "  ", "'ll", "123", "<s>", "</s>", "🙂"]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), max_size=20)
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=100)
SHORT = ["".join(text) for length in range(4) for text in product("s1.' \n\té", repeat=length)]


@cache
def encoders(family):
    return BulkEncoder(small_tokenizer(family)), Encoder.of(small_tokenizer(family))


def assert_exact(bulk, library, texts):
    batches = in_batches(pa.array(texts, pa.large_string()), bulk.batch_bytes)
    rows = [
        row.tolist()
        for ids, lengths in map(bulk.encode, batches)
        for row in np.split(ids, lengths.cumsum()[:-1])
    ]
    assert rows == library.encode(texts)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("limits", [{"_MOST_SLOTS": 64}, {"_MOST_KEPT_BYTES": 300}])
def test_every_family_in_small_batches_and_with_a_short_memory(family, limits, monkeypatch):
    for name in ("_LIBRARY_BYTES", "_SCANNED_BYTES"):
        monkeypatch.setattr(encoding, name, 3000)
    for name, limit in {"_SPANS_AT_ONCE": 16, **limits}.items():
        monkeypatch.setattr(word_cache, name, limit)
    fresh = BulkEncoder(small_tokenizer(family)), encoders(family)[1]
    assert_exact(*fresh, [*SHORT, *AWKWARD_TEXTS, *prose()[:8], "a <s> b</s>"])


def test_a_front_end_that_cannot_be_compiled_is_encoded_by_the_library():
    tokenizer = replace(small_tokenizer("wordpiece"), pre_tokenizer={"type": "UnicodeScripts"})
    bulk = BulkEncoder(tokenizer)
    assert bulk.obstacle
    assert_exact(bulk, Encoder.of(tokenizer), [*SHORT, *AWKWARD_TEXTS])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["smollm2", "modernbert", "t5"])
def test_published_tokenizers(name):
    tokenizer = real_tokenizer(name)
    pair = BulkEncoder(tokenizer), Encoder.of(tokenizer)
    assert_exact(*pair, [*SHORT, *AWKWARD_TEXTS, *prose()[:10]])
    assert_exact(*pair, [f"a {token} b{token}\n" for token in sorted(tokenizer.added_tokens)])


@SEEDED
@given(texts=TEXTS, family=st.sampled_from(FAMILIES))
def test_random_texts(texts, family):
    assert_exact(*encoders(family), texts)


@settings(SEEDED, max_examples=40)
@given(
    texts=TEXTS,
    family=st.sampled_from(["byte-level", "qwen", "unigram", "wordpiece"]),
    token=st.builds(
        AddedToken,
        content=st.sampled_from(["s t", " ta.", "1.1"]),
        **dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), st.booleans()),
    ),
)
def test_any_added_token(texts, family, token):
    base = small_tokenizer(family)
    tokenizer = replace(base, tokens=(*base.tokens, token.content), added=(*base.added, token))
    assert_exact(BulkEncoder(tokenizer), Encoder.of(tokenizer), [*texts, "as t s t ta.  1.1 a"])


@pytest.mark.parametrize("size", [300, 70_000])
def test_words_and_ids_of_every_length_around_what_a_slot_holds(size):
    base = small_tokenizer("byte-level")
    spare = tuple(f"<{number}>" for number in range(size - len(base)))
    tokenizer = replace(base, tokens=(*spare, *base.tokens))
    # The long ones differ in one byte only, wherever that is.
    words = ["q" * length for length in range(1, 70)]
    words += [
        f"{'q' * at}z{'q' * (length - at)}" for length in (15, 16, 40) for at in range(length)
    ]
    pair = BulkEncoder(tokenizer), Encoder.of(tokenizer)
    for _ in range(2):
        assert_exact(*pair, [*words, " ".join(words), "", "the" * 400])


@SEEDED
@given(data=st.data(), ignore_merges=st.booleans())
def test_any_merges_over_words_of_any_length(data, ignore_merges):
    tokens, merges = ["a", "b", "c"], []
    for _ in range(data.draw(st.integers(0, 25))):
        merges.append(data.draw(st.tuples(*[st.sampled_from(tokens)] * 2)))
        tokens = list(dict.fromkeys([*tokens, "".join(merges[-1])]))
    merges, tokens = data.draw(st.permutations(merges)), list(dict.fromkeys([*tokens, "cabbac"]))
    model = {"type": "BPE", "ignore_merges": ignore_merges}
    tokenizer = Tokenizer(tuple(tokens), model, tuple(merges))
    words = [*tokens, *data.draw(st.lists(st.text("abc", min_size=1, max_size=70))), "abca" * 150]
    ids, lengths = WordIds(tokenizer).encode(pa.array(words, pa.large_string()))
    found = [row.tolist() for row in np.split(ids, lengths.cumsum()[:-1])]
    assert found == Encoder.of(tokenizer).encode(words)


def test_a_word_goes_to_the_model_once(monkeypatch):
    bulk, seen, encode = BulkEncoder(small_tokenizer("byte-level")), [], WordIds.encode
    monkeypatch.setattr(WordIds, "encode", lambda s, w: seen.extend(w.to_pylist()) or encode(s, w))
    for _ in range(2):
        bulk.encode(pa.array(["the cat the cat", "the dog"]))
    assert seen == ["the", "Ġcat", "Ġthe", "Ġdog"]
