"""An encoder's ONNX file, edited to match a result."""

import json

import numpy as np
import pytest

pytest.importorskip("onnx")

import onnx
from onnx import TensorProto, helper, numpy_helper

from helpers.editing import ids_of
from helpers.exporting import CORPORA, CUT, assert_fails, exported, write_corpus
from helpers.families import small_tokenizer
from helpers.jobs import planned
from helpers.tiny_models import edit_json
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.export.onnx import jobs
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

EXPORT = {"onnx": {"source": "onnx/model.onnx"}}
APART = {"save_as_external_data": True, "location": "model.onnx_data"}


def save_encoder(folder, kind="float32", *, has_head=False, **options):
    """A WordPiece tokenizer, and onnx/model.onnx that returns each token's row times a matrix."""
    tokenizer, random = small_tokenizer("wordpiece"), np.random.default_rng(0)
    save_tokenizer(tokenizer, folder)
    edit_json(folder / "config.json", model_type="bert", vocab_size=len(tokenizer), pad_token_id=3)
    stored = {
        "rows": random.uniform(0, 255, (len(tokenizer), 16)).astype(kind),
        "matrix": random.normal(size=(16, len(tokenizer) if has_head else 16)).astype("float32"),
    }
    nodes = [
        helper.make_node("Gather", ["rows", "input_ids"], ["found"]),
        helper.make_node("Cast", ["found"], ["values"], to=TensorProto.FLOAT),
        helper.make_node("MatMul", ["values", "matrix"], ["states"]),
    ]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "length"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in stored.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
    (folder / "onnx").mkdir()
    onnx.save(model, folder / "onnx/model.onnx", **options)
    return stored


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
    rows = numpy_helper.to_array(onnx.load(file).graph.initializer[0])
    assert rows.dtype == kind and len(rows) == len(result) == 501
    for row, token in zip(rows, result.tokens, strict=True):
        pieces = [base.ids[token]] if token in base.ids else ids_of(base, [token])[0]
        expected = before["rows"][pieces].mean(axis=0, dtype=float)
        np.testing.assert_allclose(row, expected, atol=0.5 * (len(pieces) > 1))
    config = json.loads((folder / "onnx/config.json").read_text())
    assert (config["vocab_size"], config["pad_token_id"]) == (501, 7)


def test_a_shared_row_that_is_put_to_use_starts_afresh(tmp_path):
    save_encoder(tmp_path / "base")
    base = small_tokenizer("wordpiece")
    save_tokenizer(base.with_tokens([*base.tokens[:-1], "[unused1]"]), tmp_path / "base")
    model = onnx.load(file := tmp_path / "base/onnx/model.onnx")
    before = numpy_helper.to_array(model.graph.initializer[0]).copy()
    before[-1] = before[10]
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(before, "rows"))
    onnx.save(model, file)
    part, folder = exported("base", [{"special": {"rename": {"[unused1]": "[Q]"}}}], EXPORT)
    assert [check.passed for check in part.checks] == [True]
    rows = numpy_helper.to_array(onnx.load(folder / "onnx/onnx/model.onnx").graph.initializer[0])
    assert np.flatnonzero((rows != before).any(axis=1)).tolist() == [len(base) - 1]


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


DAMAGE = {
    "out of order": (lambda rows: rows[::-1], "In onnxruntime, surviving"),
    "cut short": (lambda rows: rows[:-5], "onnxruntime cannot"),
    "new rows of NaN": (lambda rows: np.vstack([rows[:-20], rows[-20:] * np.nan]), "New tokens"),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_damaged_embeddings_fail(case, tmp_path, monkeypatch):
    (damage, detail), edit = DAMAGE[case], jobs.edit

    def damaging(*arguments):
        plan = edit(*arguments)
        model = onnx.load(file := arguments[-2])
        table = model.graph.initializer[0]
        table.CopyFrom(numpy_helper.from_array(damage(numpy_helper.to_array(table)), table.name))
        onnx.save(model, file)
        return plan

    save_encoder(tmp_path / "base")
    monkeypatch.setattr(jobs, "edit", damaging)
    part, _ = exported("base", [*CUT, {"extend": {"add": 20}}], EXPORT)
    assert_fails(part, f"export_onnx: {detail}")
