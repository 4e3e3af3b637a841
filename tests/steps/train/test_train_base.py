from dataclasses import replace

import pytest

from helpers.editing import tokens_of
from helpers.real_tokenizers import real_tokenizer
from helpers.training import made_up_text, round_trips, token_count, trained
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.train.blank import blank_tokenizer
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

TEXTS, HELD_OUT = made_up_text(1), made_up_text(2, 20)


@pytest.mark.parametrize("name", ["smollm2", "roberta", "modernbert", "bert", "t5"])
def test_retraining_keeps_the_pipeline_and_leaves_no_stale_id(name, tmp_path):
    base = real_tokenizer(name)
    save_tokenizer(trained(TEXTS, base, size=1500, min_documents=1).tokenizer, tmp_path)
    # Loading refuses a stale id.
    result = load_tokenizer(tmp_path)
    assert len(result) == 1500
    assert (result.front_end, result.kind) == (base.front_end, base.kind)
    assert base.config.items() <= result.config.items()
    assert result.decoder == base.decoder
    assert tokens_of(result, "", template=True) == tokens_of(base, "", template=True)
    assert token_count(result, HELD_OUT) < 0.8 * token_count(base, HELD_OUT)
    assert not base.is_byte_level or round_trips(result, [*HELD_OUT, "unseen: Ω\x04"])


def test_special_tokens_stay_at_their_end_of_the_vocabulary():
    result = trained(TEXTS, real_tokenizer("roberta"), size=500).tokenizer
    assert (result.tokens[:4], result.tokens[-1]) == (("<s>", "<pad>", "</s>", "<unk>"), "<mask>")


def test_a_base_without_a_pre_tokenizer_is_retrained():
    marks = [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]
    start = trained(TEXTS[:20], size=500, alphabet="byte_fallback").tokenizer
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    base = replace(
        start,
        normalizer={"type": "Sequence", "normalizers": marks},
        pre_tokenizer=None,
        decoder={"type": "Sequence", "decoders": [*start.decoder["decoders"], strip]},
    )
    result = trained(TEXTS, base, size=1000).tokenizer
    assert len(result) == 1000
    assert set(base.front_end.seams) <= set(result.front_end.seams)
    assert round_trips(result, [*HELD_OUT, " Ω  x"])
    assert token_count(result, HELD_OUT) < token_count(base, HELD_OUT)


def test_a_base_that_marks_the_ends_of_words_is_retrained():
    start = trained(["a"], size=300).tokenizer
    base = replace(start, model={**start.model, "end_of_word_suffix": "</w>"})
    result = trained(["low lower low"], base, size=600).tokenizer
    assert tokens_of(result, "low lower?") == ["low</w>", "Ġlower</w>", "?</w>"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"algorithm": "unigram"}, "the base is BPE"),
        ({"lowercase": True}, "lowercase cannot be set"),
        ({"special_tokens": ["<x>"]}, "special_tokens cannot be set"),
        ({"size": 200}, "least size is 273"),
    ],
)
def test_settings_that_a_base_rules_out_are_refused(given, message):
    with pytest.raises(VocabsmithError, match=message):
        blank_tokenizer(Train(**{"size": 1000, **given}), real_tokenizer("smollm2"))
