"""Edits of unusual tokenizers, through the same checks as any result."""

from dataclasses import replace

import pytest
from tokenizers import Tokenizer, models
from transformers import AutoTokenizer

import vocabsmith
from helpers.families import prose, small_tokenizer
from helpers.tiny_models import as_tokenizer, word_tokenizer
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET


@pytest.fixture
def draft_of(tmp_path):
    def draft_of(tokenizer):
        save_tokenizer(tokenizer, tmp_path / "base")
        return vocabsmith.load(tmp_path / "base")

    return draft_of


@pytest.fixture
def saved(tmp_path):
    def saved(draft):
        draft.save(tmp_path / "result", held_out=["up down"])
        return AutoTokenizer.from_pretrained(tmp_path / "result")

    return saved


def test_every_form_of_a_byte_stays_in_clips_layout(draft_of, saved):
    base = small_tokenizer("byte-level")
    model = {**base.model, "end_of_word_suffix": "</w>", "unk_token": "<unk>"}
    endings = [byte + "</w>" for byte in BYTE_LEVEL_ALPHABET]
    draft = draft_of(replace(base, model=model, tokens=(*base.tokens, *endings)))
    result = saved(draft.subset(prose()[:5], size=600))
    assert result.unk_token_id not in result.encode("café мир $")


@pytest.mark.parametrize("ids", ["compact", "keep"])
def test_a_list_splits_at_the_longest_entry_that_is_left(tmp_path, saved, ids):
    (tmp_path / "list.txt").write_text("A\nC\nG\nT\nAC\nGT\nAA\n")
    draft = vocabsmith.vocab(tmp_path / "list.txt", split="longest")
    result = saved(draft.subset(["GTGT AA"], size=len(draft) - 1, ids=ids))
    assert result.tokenize("ACGT") == ["A", "C", "GT"]


def test_a_word_list_takes_a_replacement(draft_of, saved):
    draft = draft_of(word_tokenizer("<unk> the up down"))
    result = saved(draft.subset(["up"], size=3, dropped="replace", replacement="the"))
    assert result.tokenize("up down") == ["up", "the"]


def test_no_placeholder_matches_even_without_a_pre_tokenizer(draft_of, saved):
    pieces = [("<unk>", 0.0), ("p", -1.0), ("q", -2.0), ("pq", -2.5)]
    draft = draft_of(as_tokenizer(Tokenizer(models.Unigram(pieces, 0))))
    result = saved(draft.subset(drop_tokens=["pq"], ids="keep"))
    assert result.encode("pq") == [1, 2] and 3 not in result.encode("<dropped 3>")


def test_a_base_that_splits_its_special_tokens_keeps_doing_so(draft_of, saved):
    base = small_tokenizer("byte-level")
    draft = draft_of(replace(base, config={**base.config, "split_special_tokens": True}))
    assert len(saved(draft.reorder(["a"])).tokenize("<pad>")) > 1
