import pyarrow as pa
import pytest

from vocabsmith.counting import word_files
from vocabsmith.counting.words import commonest_first, word_table
from vocabsmith.learning import word_sample as sample
from vocabsmith.learning.limits import Limits
from vocabsmith.learning.word_sample import commonest_words, sample_words

COUNTS = {f"word{n}": 1 + 5000 // n for n in range(1, 30_001)}


def counts_of(table):
    return dict(zip(table["word"].to_pylist(), table["count"].to_pylist(), strict=True))


def test_a_table_that_fits_is_used_whole_without_its_added_tokens():
    taken = sample_words(word_table({"a": 2, "b": 1, "unseen": 0}, {"<s>": 9}))
    assert (counts_of(taken.words), taken.notes) == ({"a": 2, "b": 1}, [])


def test_a_sample_is_bounded_unbiased_and_independent_of_row_order(monkeypatch):
    monkeypatch.setattr(sample, "MAX_CHARACTERS", 50_000)
    table = word_table(COUNTS)
    taken = sample_words(table)
    counts = counts_of(taken.words)
    assert 35_000 < sum(len(word) + 1 for word in counts) <= 50_000
    assert counts["word1"] == COUNTS["word1"]
    assert sum(counts.values()) == pytest.approx(sum(COUNTS.values()), rel=0.02)
    assert "weighted sample" in taken.notes[0]
    backwards = table.take(list(reversed(range(len(table)))))
    reordered = sample_words(pa.Table.from_batches(backwards.to_batches(max_chunksize=999)))
    assert commonest_first(reordered.words) == commonest_first(taken.words)


def test_long_words_are_cut_between_characters(monkeypatch):
    monkeypatch.setattr(sample, "MAX_WORD_BYTES", 10)
    taken = sample_words(word_table({"語" * 7: 4, "short": 1}))
    assert taken.words["word"].to_pylist() == ["short", "語語語", "語語語", "語"]
    assert taken.words["count"].to_pylist() == [1, 4, 4, 4]
    assert "1 words are longer than 10 bytes" in taken.notes[0]


def test_the_commonest_words_are_found_across_batches(monkeypatch):
    monkeypatch.setattr(word_files, "_SLICE_ROWS", 700)
    table = word_table(dict(reversed(COUNTS.items())), {"<s>": 10**6})
    assert commonest_words(table, 300, Limits(), None) == commonest_first(word_table(COUNTS)).slice(
        0, 300
    )
    assert len(commonest_words(table, 300, Limits(longest=5), None)) == 9
