"""Weights, calibration and evaluation in a real run."""

import pytest

from corpus_files import as_jsonl
from families import prose
from runs import Project
from tiny_models import byte_tokenizer, random_model, save_model

pytestmark = pytest.mark.slow
pytest.importorskip("torch")


def test_a_model_follows_its_tokenizer_through_two_entries(tmp_path):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    project, base = Project(tmp_path), byte_tokenizer(prose()[:20], 100)
    save_model(random_model("LlamaForCausalLM", len(base)), base, tmp_path / "base")
    project.write("text.jsonl", as_jsonl([{"text": text} for text in prose()[:60]]))
    common = {"corpus": "text", "weights": True}
    grown = {"steps": [{"extend": {"add": 20}}], "calibrate": {"tokens": 500}}
    shrunk = {"steps": [{"subset": {"size": 300}}], "evaluate": {"excerpts": 2, "max_loss": 1e-9}}
    entries = {
        "grown": {"base": "base", **common, **grown},
        "shrunk": {"base": "grown", **common, **shrunk},
    }
    config = {"corpora": {"text": {"files": ["text.jsonl"]}}, "tokenizers": entries}
    assert "model_quality" in project.run(config, succeeds=False)

    checks = {check["name"]: check["passed"] for check in project.json("grown")["checks"]}
    assert checks["logits"] and checks["model_ids"] and checks["reload_beside_model"]
    folder = project.results / "grown/model"
    rows = AutoModelForCausalLM.from_pretrained(folder).get_input_embeddings().num_embeddings
    assert rows == len(AutoTokenizer.from_pretrained(folder)) == len(base) + 20
    assert "Calibration on" in (project.results / "grown/report.html").read_text()

    report = project.json("shrunk")
    assert [check["name"] for check in report["checks"] if not check["passed"]] == ["model_quality"]
    assert "Bits per byte" in (project.results / "shrunk/report.html").read_text()
    assert not (project.results / "shrunk/model").exists()
