"""A tokenizer exported for SentencePiece, and how far its ids may differ."""

from dataclasses import replace

import pytest

pytest.importorskip("sentencepiece")

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from helpers.editing import ids_of
from helpers.exporting import (
    CUT,
    assert_fails,
    damage_exports,
    export_on,
    exported,
    result_of,
)
from helpers.families import prose, small_tokenizer
from helpers.jobs import failures, planned, report_part
from vocabsmith import VocabsmithError
from vocabsmith.tokenizer.files import save_tokenizer

pytestmark = pytest.mark.usefixtures("in_folder")

ORDINARY = [*prose()[170:175], "мир 🙂 你好"]


def test_sentencepiece_encodes_and_decodes():
    part, folder = exported("llama2", CUT, {"sentencepiece": True})
    processor = sentencepiece.SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    result = result_of("llama2", CUT, "reorder")
    assert failures(part) == [] and processor.encode(ORDINARY) == ids_of(result, ORDINARY)
    assert processor.decode(processor.encode(ORDINARY)) == ORDINARY
    assert processor.unk_id() == result.ids["<unk>"]


def test_a_known_difference_passes_only_where_the_users_text_lacks_it():
    texts, entry = [text[:80].strip() for text in prose()[:10]], {"base": "metaspace", "steps": CUT}
    part = export_on([*texts[:3], "a</s> b"], {"sentencepiece": True}, **entry)
    assert failures(part) == [] and "known differences: " in part.checks[0].detail
    assert part.metrics["inherited"] > 0 == part.metrics["mismatch_rate"]
    indented = [*texts[:3], f" {texts[3]}"]
    (failure,) = failures(export_on(indented, {"sentencepiece": True}, **entry))
    assert "25.0% of the sampled texts. It differs on a space at the start" in failure
    assert failure.endswith("set checks: {max_mismatch_rate: 0.25}.")
    entry["checks"] = {"max_mismatch_rate": 0.25}
    part = export_on(indented, {"sentencepiece": True}, **entry)
    assert failures(part) == [] and "25.0% of the sampled texts" in part.notes[0]


def test_without_a_corpus_plain_strings_stand_for_the_users_text():
    for base, passes in (("metaspace", False), ("llama2", True)):
        plan = planned({}, t={"base": base, "export": {"sentencepiece": True}})
        assert report_part(plan, "export_tokenizer").checks[0].passed is passes


def test_the_advice_for_a_trained_tokenizer_works():
    with pytest.raises(VocabsmithError, match="train with alphabet: byte_fallback"):
        exported(None, [{"train": {"size": 600}}], {"sentencepiece": True})
    steps = [{"train": {"size": 600, "alphabet": "byte_fallback"}}]
    assert [check.passed for check in exported(None, steps, {"sentencepiece": True})[0].checks] == [
        True
    ]


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_a_list_of_pieces_exports(kind):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose()[:30]),
        model_prefix=kind,
        model_type=kind,
        vocab_size=300,
        minloglevel=2,
    )
    steps = [{"vocab": {"file": f"{kind}.vocab", "split": "sentencepiece"}}]
    texts = [*prose()[40:45], " the\tﬁrst\u2003①  line\r\nof\x0bit "]
    part = export_on(texts, {"sentencepiece": True}, steps=steps)
    assert failures(part) == [] and part.metrics["mismatch_rate"] == 0


def test_an_unknown_token_that_only_the_config_names(folder):
    base = small_tokenizer("llama2")
    roles, model = {"unk_token": "<unk>"}, base.model | {"unk_token": None}
    save_tokenizer(replace(base, model=model, config=base.config | roles), folder / "unnamed")
    assert [c.passed for c in exported("unnamed", CUT, {"sentencepiece": True})[0].checks] == [True]


def test_new_unigram_tokens_that_32_bits_miss_are_no_ties():
    entry = {"base": "unigram", "steps": [{"extend": {"add": 200}}]}
    part = export_on([" ".join(prose()[100:130])], {"sentencepiece": True}, **entry)
    assert "only just beat their parts" in failures(part)[0]


def reverse_merges(model):
    for piece in model.pieces:
        piece.score = -piece.score


def add_no_space(model):
    model.normalizer_spec.add_dummy_prefix = False


def make_bytes_plain(model):
    for piece in (piece for piece in model.pieces if piece.type == piece.BYTE):
        piece.type = piece.NORMAL


def level_scores(model):
    for piece in model.pieces:
        piece.score = -1


@pytest.mark.parametrize(
    ("base", "damage", "detail"),
    [
        ("llama2", reverse_merges, "gives other ids"),
        ("llama2", add_no_space, "gives other ids"),
        ("llama2", make_bytes_plain, "cannot load"),
        ("unigram", level_scores, "gives other ids"),
    ],
)
def test_a_damaged_export_fails(base, damage, detail, monkeypatch):
    def rewrite(file):
        damage(model := sentencepiece_model_pb2.ModelProto.FromString(file.read_bytes()))
        file.write_bytes(model.SerializeToString())

    assert failures(exported(base, CUT, {"sentencepiece": True})[0]) == []
    damage_exports(monkeypatch, "sentencepiece", rewrite)
    part, _ = exported(base, CUT, {"sentencepiece": True})
    assert_fails(part, f"export_sentencepiece: SentencePiece {detail}")
