"""What a subset keeps when the corpus uses fewer tokens than `size`."""

from dataclasses import replace

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from helpers.editing import subsetted
from helpers.families import prose
from helpers.real_tokenizers import real_tokenizer
from helpers.tiny_models import as_tokenizer, word_tokenizer

WORDS = word_tokenizer("<unk> [unused0] мир 世界 cat dog 42 солнце bird")


@pytest.mark.parametrize(
    ("text", "kept"),
    [("cat", "cat dog 42 bird"), ("мир", "мир 42 солнце [unused0]"), ("cat мир", "мир cat dog 42")],
)
def test_the_corpus_scripts_and_symbols_come_first(text, kept):
    outcome = subsetted(WORDS, [text], size=5)
    assert set(outcome.tokenizer.tokens) == {"<unk>", *kept.split()}
    spare = 4 - len(text.split())
    assert outcome.notes[0].startswith(f"{spare} of the 5 places were filled without evidence")
    # Without those places, the corpus would be the only text that the result suits.
    assert "size" not in outcome.notes[0]


def test_a_quotation_does_not_make_a_script_the_corpus_own():
    outcome = subsetted(WORDS, ["cat " * 200 + "мир"], size=6)
    assert set(outcome.tokenizer.tokens) == {"<unk>", "cat", "мир", "dog", "42", "bird"}


def test_scripts_that_were_asked_for_count_as_the_corpus_own():
    outcome = subsetted(WORDS, ["cat"], size=4, scripts=["Latin", "Cyrillic"])
    assert set(outcome.tokenizer.tokens) == {"<unk>", "cat", "мир", "dog"}


def test_no_note_where_every_place_has_evidence():
    assert subsetted(WORDS, ["cat dog bird"], size=4).notes == []


def test_unigram_goes_by_its_scores_and_keeps_room_for_symbols():
    words = [(f"word{letter}", -20.0 + rank) for rank, letter in enumerate("abcdefghijkl")]
    pieces = [("<unk>", 0.0), ("мир", -1.0), ("a", -30.0), *words, ("👍", -25.0), ("😂", -26.0)]
    unigram = Tokenizer(models.Unigram(pieces, unk_id=0))
    unigram.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    base = as_tokenizer(unigram)
    for order in (base.tokens, base.tokens[::-1]):
        kept = subsetted(replace(base, tokens=order), ["a"], size=12).tokenizer.tokens
        assert set(kept) == {"<unk>", "a", "👍", *(word for word, _ in words[3:])}


@pytest.mark.slow
def test_xlm_roberta_keeps_english_words_and_emoji():
    outcome = subsetted(real_tokenizer("xlm-roberta"), prose()[:50], size=32_000)
    spare = [token for token, why in outcome.reasons.items() if why.startswith("unused")]
    assert {"▁pizza", "👍"} <= set(spare) and not {"▁и", "的", "▁في"} & set(spare)
