"""A SentencePiece model as a base."""

from pathlib import Path

import pytest

pytest.importorskip("sentencepiece")

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

import vocabsmith
from helpers.exporting import (
    TEXTS,
    encoded,
    imported,
)
from helpers.families import prose
from vocabsmith import VocabsmithError

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def train_pieces(**options):
    lines = [line for text in prose()[:20] for line in text.splitlines()]
    options = {"vocab_size": 600, "num_threads": 1, "minloglevel": 2, **options}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix="m", **options
    )
    return sentencepiece.SentencePieceProcessor(model_file="m.model")


@pytest.mark.parametrize(
    "options",
    [
        {"model_type": "unigram"},
        {"model_type": "bpe", "pad_id": 0, "unk_id": 3, "add_dummy_prefix": False},
        {"model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "identity"}
        | {"remove_extra_whitespaces": False, "split_digits": True},
    ],
)
def test_a_model_gives_sentencepieces_ids(options):
    processor = train_pieces(**options)
    assert encoded(imported("m.model", "out"), TEXTS) == processor.encode(TEXTS)
    assert vocabsmith.inspect("m.model").faults == []


@pytest.mark.parametrize("symbols", [["\n"], [".", ",", "(", ")"]])
def test_user_defined_symbols_leave_the_spaces_beside_them_alone(symbols):
    processor = train_pieces(model_type="bpe", user_defined_symbols=symbols)
    if "." in symbols:
        with pytest.raises(VocabsmithError, match=r"a space at the start.*max_mismatch_rate: 0.13"):
            imported("m.model", "out")
    ours = imported("m.model", "out", {"max_mismatch_rate": 0.13})
    texts = ["one\ntwo \n three", "the cat, (of it). a.b"]
    assert encoded(ours, texts) == processor.encode(texts)


def test_a_llama_folder_merges_as_sentencepiece_does(tmp_path):
    options = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    processor = train_pieces(model_type="bpe", byte_fallback=True, **options)
    model = sentencepiece_model_pb2.ModelProto.FromString(processor.serialized_model_proto())
    # As in Llama 2, runs of spaces come early among the ids and last among the merges.
    model.pieces[259].piece, model.pieces[259].score = "▁▁", -1e9
    (folder := tmp_path / "llama").mkdir()
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    processor.Load(str(folder / "tokenizer.model"))
    texts = ["of  the   and"]
    assert encoded(imported("llama", "out"), texts) == processor.encode(texts)


def test_a_sentencepiece_model_of_words_points_to_the_vocab_step():
    train_pieces(model_type="word", vocab_size=100)
    with pytest.raises(VocabsmithError, match=r"word model.*vocab step"):
        vocabsmith.load("m.model")


@pytest.mark.parametrize("content", ["", "<unk>\t0\n"])
def test_a_file_that_is_no_model_gets_one_message(content):
    Path("m.model").write_text(content)
    with pytest.raises(VocabsmithError, match=r"SentencePiece cannot load m\.model.*\.vocab list"):
        vocabsmith.load("m.model")
