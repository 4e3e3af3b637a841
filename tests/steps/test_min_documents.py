"""No token is learnt from fewer documents than `min_documents`."""

import random
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vocabsmith
from helpers.corpus_files import as_jsonl
from helpers.editing import applied
from helpers.families import small_tokenizer
from helpers.faulty_drafts import failure, passed_off
from helpers.front_ends import front_end
from helpers.jobs import last_built, planned
from helpers.training import SETUPS, made_up_text, trained
from vocabsmith.counting.count import WordCounter, count_texts
from vocabsmith.counting.word_files import merge_words, read_words, write_words
from vocabsmith.learning import word_sample as sample
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.strings import string_hashes
from vocabsmith.tokenizer.components import isolating
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.loading import load_tokenizer

SECRET = "Write to qzxw@jyqz.example now. " * 200
TEXTS = [*made_up_text(3, 120), SECRET, SECRET]


def least_held(outcome, texts):
    tokenizer = outcome.tokenizer
    groups = WordSplitter(tokenizer.front_end).split_groups([[text] for text in set(texts)])
    documents = ["\0".join(words) for words, _ in groups]
    learnt = (tokenizer.unmarked(t) for t, why in outcome.reasons.items() if "learnt" in why)
    return min(sum(text in one for one in documents) for text in learnt if len(text) > 1)


def has_secret(tokenizer):
    return any("qz" in token for token in tokenizer.tokens)


@pytest.mark.parametrize("setup", [*SETUPS.values(), {"superwords": 0.3}], ids=[*SETUPS, "super"])
def test_train_learns_nothing_from_one_document_or_its_copies(setup):
    by_default = trained(TEXTS, size=3000, **setup)
    assert least_held(by_default, TEXTS) == 2 and not has_secret(by_default.tokenizer)
    assert least_held(trained(TEXTS, size=3000, min_documents=7, **setup), TEXTS) == 7
    assert has_secret(trained(TEXTS, size=3000, min_documents=1, **setup).tokenizer)


@pytest.mark.parametrize("family", ["byte-level", "llama2", "wordpiece", "unigram"])
def test_extend_learns_nothing_from_one_document(family):
    base = small_tokenizer(family)
    by_default = applied(Extend(add=2000, words=["jyqz"]), base, TEXTS)
    assert least_held(by_default, TEXTS) == 2
    assert any(token.endswith("jyqz") for token in by_default.tokenizer.tokens)
    assert least_held(applied(Extend(add=2000, min_documents=5), base, TEXTS), TEXTS) == 5
    assert least_held(applied(Extend(add=50, min_documents=1), base, TEXTS), TEXTS) == 1


def test_the_documents_of_different_words_add_up():
    texts = [*made_up_text(3, 100), "qzb " * 50, "qzd " * 50]
    tokens = trained(texts, size=900, split="whitespace", alphabet="characters").tokenizer.tokens
    assert [token for token in tokens if "qz" in token] == ["qz", "▁qz"]


def test_the_limit_holds_when_the_learner_takes_a_sample(monkeypatch):
    monkeypatch.setattr(sample, "MAX_CHARACTERS", 5000)
    assert least_held(trained(TEXTS, size=500, min_documents=3), TEXTS) >= 3


def test_a_small_corpus_gives_its_words_but_no_phrase_that_occurs_once():
    texts = ["My qzxw is a secret.\n", "We go home.\n", "So we go home.\n"]
    result = trained(texts, size=500, superwords=0.3).tokenizer
    spanning = [text for text in map(result.readable, result.tokens) if " " in text.strip()]
    assert "Ġqzxw" in result.tokens and max(spanning, key=len) == " go home.\n"
    assert not any("secret" in text or "qz" in text for text in spanning)
    assert not has_secret(trained(texts, size=400, min_documents=2).tokenizer)


def test_the_note_on_a_short_vocabulary_names_the_setting():
    assert "within min_documents: 2" in trained(TEXTS, size=30_000).notes[0]


@pytest.mark.parametrize("pattern", [r"\w+", r"(?<=a)b"], ids=["compiled", "plain"])
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab ", max_size=9), max_size=12), st.integers(2, 4), st.integers(1, 3))
def test_merged_shards_know_each_words_documents(tmp_path_factory, pattern, texts, enough, shards):
    cuts, folder = front_end([], isolating(pattern)), tmp_path_factory.mktemp("shards")
    assert bool(WordCounter(cuts).obstacle) == ("<" in pattern)
    files = [folder / str(number) for number in range(shards)]
    for number, file in enumerate(files):
        write_words(count_texts(texts[number::shards], cuts, enough), file)
    merge_words(files, folder / "merged", enough=enough)
    expected = {}
    for text, digest in zip(texts, string_hashes(pa.array(texts, pa.string())), strict=True):
        for word in WordSplitter(cuts).words(text):
            expected.setdefault(word, set()).add(int(digest))
    rows = read_words(folder / "merged").to_pylist()
    found = {row["word"]: row["documents"] and sorted(row["documents"]) for row in rows}
    assert found == {
        w: sorted(some) if len(some) < enough else None for w, some in expected.items()
    }
    holders = Counter(word for text in texts for word in set(WordSplitter(cuts).words(text)))
    assert {row["word"]: row["in_documents"] for row in rows} == holders


def test_a_large_limit_is_met_exactly_in_spite_of_copies():
    texts = [f"{n} {'qzx' * (n < 300)} {'jvw' * (n < 299)}" for n in range(400)]
    tokens = trained(texts * 3, size=300, min_documents=300).tokenizer.tokens
    assert "Ġqzx" in tokens and not any("jv" in token for token in tokens)


def test_shards_and_mixes_give_each_member_its_own_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shuffled = random.Random(0).sample(TEXTS, len(TEXTS))
    for name, texts in {
        "a": shuffled[:60],
        "b": [*shuffled[60:], SECRET],
        "few": ["wvwv " * 9],
    }.items():
        (tmp_path / f"{name}.jsonl").write_text(as_jsonl(texts))
    corpora = {
        "many": {"files": ["a.jsonl", "b.jsonl"], "holdout": 0, "shard_mb": 0.01},
        "few": {"files": ["few.jsonl"]},
        "both": {"mix": {"many": 1, "few": 1}},
    }

    def result(corpus, **given):
        plan = planned(corpora, t={"corpus": corpus, "steps": [{"train": {"size": 900, **given}}]})
        return load_tokenizer(last_built(plan, "train") / "tokenizer")

    assert (
        result("many", min_documents=3).tokens
        == trained([*TEXTS, SECRET], size=900, min_documents=3).tokenizer.tokens
    )
    by_default = result("both")
    assert "Ġwvwv" in by_default.tokens and not has_secret(by_default)
    assert "Ġwvwv" not in result("both", min_documents=2).tokens


def test_the_check_finds_a_token_of_one_document_wherever_it_ranks(tmp_path):
    leaky = passed_off(vocabsmith.train(TEXTS, size=900, min_documents=1), {"size": 900})
    assert "is 1, and should be at least 2" in failure(leaky, tmp_path)
