"""Counts equal those from encoding every document with `tokenizers`."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.editing import ids_of
from helpers.families import FAMILIES, FOREIGN, prose, small_tokenizer, trained
from helpers.real_tokenizers import real_tokenizer
from helpers.tiny_models import word_tokenizer
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.corpus import shards
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.counting import frequencies, jobs, word_files
from vocabsmith.counting.count import WordCounter, count_texts
from vocabsmith.counting.word_files import merge_words, read_words, write_words
from vocabsmith.counting.words import commonest_first, word_table
from vocabsmith.jsonfiles import write_record
from vocabsmith.pipeline.store import Results

REAL = ("gpt2", "smollm2", "modernbert", "bert", "t5", "minilm")


def assert_exact(tokenizer, texts, monkeypatch):
    expected = np.bincount([*chain(*ids_of(tokenizer, texts))], minlength=len(tokenizer))
    words = count_texts(texts, tokenizer.front_end)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr(word_files, "_SLICE_ROWS", 1000)
    assert frequencies.token_frequencies(tokenizer, words).tolist() == expected.tolist()


@pytest.mark.parametrize("name", [*FAMILIES, *REAL])
def test_counts_equal_the_oracles(name, monkeypatch):
    tokenizer = real_tokenizer(name) if name in REAL else small_tokenizer(name)
    extra = ["a<s>b </s> c<|endoftext|> [MASK]", "ab" * 500, " zqzqz", "aᚠᚡb ᚠ", "▁a ▁"]
    # Runs of one character can be spelt in several orders that tie, or nearly.
    extra += [character * length for character in "-=.0a" for length in range(2, 40)]
    assert_exact(tokenizer, [*prose()[50:120], *FOREIGN[:2], *AWKWARD_TEXTS, *extra], monkeypatch)


@pytest.mark.parametrize("family", ["byte-level", "llama3", "llama2", "metaspace", "unigram"])
@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(
    texts=st.lists(st.text("aab  1.\né語▁", min_size=1, max_size=30), min_size=2, max_size=20),
    size=st.integers(10, 300),
)
def test_random_tokenizers_count_as_the_library_does(family, texts, size):
    tokenizer = trained(family, texts[::2], size)
    with pytest.MonkeyPatch.context() as monkeypatch:
        assert_exact(tokenizer, [*texts, "<s>".join(texts)], monkeypatch)


@pytest.mark.parametrize("family", ["llama2", "metaspace"])
def test_whole_documents_are_cut_where_no_token_spans(family):
    front_end = small_tokenizer(family).front_end
    assert WordCounter(front_end).method == "fast (seams)"
    assert "▁the" in count_texts(["of the cat"], front_end)["word"].to_pylist()


def test_a_token_that_spans_a_space_removes_that_seam(monkeypatch):
    base = small_tokenizer("llama2")
    spanning = replace(
        base, tokens=(*base.tokens, "▁of▁the"), merges=(*base.merges, ("▁of", "▁the"))
    )
    assert "a " in base.front_end.seams and "a " not in spanning.front_end.seams
    assert_exact(spanning, ["one of the two"], monkeypatch)


@pytest.mark.parametrize("family", ["llama3", "llama2", "wordpiece"])
def test_a_megabyte_word_and_a_long_run_of_spaces(family, monkeypatch):
    texts = ["the " + "thing" * 200_000, " " * 200_000 + "end"]
    assert_exact(small_tokenizer(family), texts, monkeypatch)


def test_stored_padding_and_dropout_are_not_counted():
    padding = small_tokenizer("wordlevel").padding | {"strategy": {"Fixed": 9}, "pad_token": "<u>"}
    tokenizer = replace(word_tokenizer("<u> up down left"), padding=padding)
    words = count_texts(["up up down"], tokenizer.front_end)
    assert frequencies.token_frequencies(tokenizer, words).tolist() == [0, 2, 1, 0]
    base = small_tokenizer("byte-level")
    words = count_texts(prose()[:5], base.front_end)
    noisy = replace(base, model={**base.model, "dropout": 0.5})
    assert np.array_equal(*(frequencies.token_frequencies(v, words) for v in (base, noisy)))


def saved(tables, folder):
    paths = [folder / f"{number}.arrow" for number in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        write_words(table, path)
    return paths


def as_sets(words):
    """The order of a word's documents means nothing."""
    columns = commonest_first(words).to_pydict()
    return columns | {"documents": [one and sorted(one) for one in columns["documents"]]}


def test_shards_merge_to_the_whole(tmp_path):
    front_end, texts = small_tokenizer("byte-level").front_end, [*prose()[:30], "<s>", "<s>"]
    tables = [count_texts(texts[i::5], front_end) for i in range(5)] + [word_table({})]
    merge_words(saved(tables, tmp_path), tmp_path / "all.arrow")
    assert as_sets(read_words(tmp_path / "all.arrow")) == as_sets(count_texts(texts, front_end))


def test_a_job_with_too_many_words_spills_them_and_counts_the_same(tmp_path, monkeypatch):
    front_end, texts = small_tokenizer("byte-level").front_end, [*prose()[:20], "a<s> the"] * 2
    write_record(tmp_path / "front_end.json", front_end)
    batches = (Documents(pa.array([text], pa.large_string()), None) for text in texts)
    monkeypatch.setattr(shards, "_FILE_BYTES", 1)
    with Results(tmp_path).building(folder := tmp_path / ("0" * 20)) as draft:
        shards.write_shard(batches, draft / "shard", 0, None, ReadLog())
    sizes, write = [], jobs.write_words
    monkeypatch.setattr(jobs, "write_words", lambda t, to: (sizes.append(len(t)), write(t, to)))
    monkeypatch.setattr(jobs, "SPILL_BYTES", WordCounter(front_end).nbytes + 8000)
    shard, words = shards.Shard(folder / "shard"), tmp_path / "words"
    jobs.count_words("train", (0, 1), 5, shard, tmp_path / "front_end.json", words)
    tables = count_texts(texts, front_end), read_words(words / "words.arrow")
    expected, found = (as_sets(table) | {"in_small_corpus": None} for table in tables)
    assert found == expected
    assert max(sizes) < len(expected["word"]) / 2 and len(list(words.iterdir())) == 2


def test_counts_past_32_bits_stay_exact(tmp_path):
    merge_words(saved([word_table({"of": 2**55 + 1})] * 2, tmp_path), tmp_path / "all.arrow")
    assert read_words(tmp_path / "all.arrow")["count"].to_pylist() == [2**56 + 2]


def test_a_mix_has_the_shares_asked_for_even_when_every_word_is_rare(tmp_path):
    small, large = ({f"{mark}{i}": 1 for i in range(n)} for mark, n in (("s", 5000), ("l", 7000)))
    paths = saved([word_table(small), word_table(large)], tmp_path)
    merge_words(paths, tmp_path / "mix.arrow", [1, 1])
    mix = read_words(tmp_path / "mix.arrow").to_pylist()
    assert sum(row["count"] for row in mix if row["word"] in large) == 7000
    assert sum(row["count"] for row in mix if row["word"] in small) == pytest.approx(7000, rel=0.02)
