"""An encoder's ONNX file, edited to match a result. test_deploying.py has a published one."""

import json

import numpy as np
import pytest

pytest.importorskip("onnx")

import onnx

from helpers.editing import ids_of
from helpers.exporting import CORPORA, CUT, exported, save_encoder, write_corpus
from helpers.families import small_tokenizer
from helpers.jobs import planned
from helpers.tiny_models import edit_json
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

EXPORT = {"onnx": {"source": "onnx/model.onnx"}}
APART = {"save_as_external_data": True, "location": "model.onnx_data"}


@pytest.fixture(autouse=True)
def _inside(tmp_path, monkeypatch):
    write_corpus(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("kind", "options"), [("float32", {}), ("uint8", {}), ("float16", APART)])
def test_rows_follow_their_tokens(kind, options, tmp_path):
    before, base = save_encoder(tmp_path / "base", kind, **options), small_tokenizer("wordpiece")
    steps = [CUT[0], {"extend": {"words": ["thethe"]}}, {"reorder": {"pin": {"<pad>": 7}}}]
    part, folder = exported("base", steps, EXPORT)
    assert [check.passed for check in part.checks] == [True]
    result, file = load_tokenizer(folder / "onnx"), folder / "onnx/onnx/model.onnx"
    assert file.with_name("model.onnx_data").exists() == bool(options)
    rows = onnx.numpy_helper.to_array(onnx.load(file).graph.initializer[0])
    assert rows.dtype == kind and len(rows) == len(result) == 501
    for row, token in zip(rows, result.tokens, strict=True):
        pieces = [base.ids[token]] if token in base.ids else ids_of(base, [token])[0]
        expected = before["rows"][pieces].mean(axis=0, dtype=float)
        np.testing.assert_allclose(row, expected, atol=0.5 * (len(pieces) > 1))
    config = json.loads((folder / "onnx/config.json").read_text())
    assert (config["vocab_size"], config["pad_token_id"]) == (501, 7)


def test_what_cannot_be_edited_is_refused_while_planning(tmp_path):
    for name in ("base", "larger", "wider", "bare"):
        save_encoder(tmp_path / name)
    save_encoder(tmp_path / "masked", has_head=True)
    edit_json(tmp_path / "larger/config.json", vocab_size=768)
    edit_json(tmp_path / "wider/config.json", hidden_size=32)
    (tmp_path / "bare/config.json").unlink()
    save_tokenizer(small_tokenizer("suffixed"), tmp_path / "other")
    (tmp_path / "other/model.onnx").write_bytes((tmp_path / "base/onnx/model.onnx").read_bytes())
    (tmp_path / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    for base, source, message in [
        ("masked", "onnx/model.onnx", "a head or a scale with a place for each token"),
        ("larger", "onnx/model.onnx", "it has 700 rows, where the base has 768"),
        ("wider", "onnx/model.onnx", "its rows have 16 values, not 32"),
        ("bare", "onnx/model.onnx", "needs the model's config.json"),
        ("base", "other/model.onnx", "in the tokenizer beside it, token"),
        ("base", "pointer.onnx", "pointer.onnx cannot be read as an ONNX file"),
    ]:
        with pytest.raises(VocabsmithError, match=message):
            planned(CORPORA, t={"base": base, "export": {"onnx": {"source": source}}})
