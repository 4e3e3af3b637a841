import json
from itertools import islice

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import models, pre_tokenizers, trainers

from helpers.training import made_up_text, trained
from vocabsmith import compiling
from vocabsmith.counting.words import word_table
from vocabsmith.learning import ranking
from vocabsmith.learning.limits import Limits
from vocabsmith.learning.merges import Merge, best_additions, learn_merges
from vocabsmith.learning.sequences import as_characters, character_counts
from vocabsmith.tokenizer.tokenizer import Tokenizer

PLAIN = Tokenizer((), {"type": "BPE"})


def merges_of(counts, tokenizer=PLAIN, **limits):
    table = word_table(counts)
    sequences = as_characters(table, tokenizer, list(character_counts(table, tokenizer)))
    return list(learn_merges(sequences, tokenizer, Limits(**limits)))


def reference_merges(texts, pre_tokenizer, **options):
    tokenizer = tokenizers.Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(show_progress=False, **options))
    return [tuple(merge) for merge in json.loads(tokenizer.to_str())["model"]["merges"]]


@pytest.mark.parametrize("heap", [3, 20_000])
@pytest.mark.parametrize("min_count", [1, 5])
def test_byte_level_merges_are_those_of_tokenizers(monkeypatch, heap, min_count):
    monkeypatch.setattr(ranking, "_CANDIDATES", heap)
    texts = made_up_text(1)
    as_theirs = {"split": "gpt2", "min_documents": 1, "special_tokens": ["<pad>"]}
    ours = trained(texts, size=3000, min_count=min_count, **as_theirs).tokenizer
    theirs = reference_merges(
        texts,
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        vocab_size=3000,
        special_tokens=["<pad>"],
        min_frequency=min_count,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
    )
    assert len(theirs) > 500
    assert list(ours.merges) == theirs


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.dictionaries(st.text("aab語", min_size=1, max_size=20), st.integers(1, 4), min_size=1))
def test_runs_and_ties_merge_as_in_tokenizers(counts):
    text = " ".join(word for word, count in counts.items() for _ in range(count))
    theirs = reference_merges([text], pre_tokenizers.WhitespaceSplit())
    assert [merge[:2] for merge in merges_of(counts)] == theirs


def test_counts_beyond_32_bits_stay_exact():
    assert merges_of({"of": 3_000_000_000, "ox": 5}) == [("o", "f", 3_000_000_000), ("o", "x", 5)]


def test_merges_keep_to_their_limits():
    assert merges_of({"abcd": 3, "xy": 2}, longest=2, min_count=3) == [("a", "b", 3), ("c", "d", 3)]


def test_no_merge_makes_a_token_that_exists():
    tokenizer = Tokenizer(("ab",), {"type": "BPE"})
    assert [merge[:2] for merge in merges_of({"abc": 1}, tokenizer)] == [("b", "c"), ("a", "bc")]


def test_the_start_of_a_word_never_reads_as_a_continuation():
    marked = Tokenizer((), {"type": "WordPiece", "continuing_subword_prefix": "##"})
    assert [merge[:2] for merge in merges_of({"##ab": 1}, marked)] == [
        ("###", "##a"),
        ("###a", "##b"),
    ]


def test_a_character_comes_in_when_needed_or_worth_it():
    learnt = [Merge("a", "b", 10), Merge("ab", "c", 3)]
    characters = {"a": 10, "b": 10, "c": 3, "語": 2, "é": 1}
    expected = [["a"], ["b"], ["a", "b"], ["語"], ["c"], ["ab", "c"], ["é"]]
    for limit in range(9):
        assert best_additions(iter(learnt), characters, limit) == list(islice(expected, limit))


def test_code_compiles_where_it_cannot_be_cached():
    # A function without a file has no cache folder, as one in a read-only install has none.
    namespace = {}
    exec("def double(x):\n    return 2 * x", namespace)
    assert compiling.compiled(namespace["double"])(21) == 42
