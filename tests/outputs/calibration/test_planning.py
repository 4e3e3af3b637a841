"""`calibrate` beside `weights` and `evaluate`, as an entry plans them."""

import random
from pathlib import Path

import pytest

from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.jobs import planned, report_part
from helpers.runs import Project
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.errors import VocabsmithError


def test_rows_are_tuned_only_where_a_step_adds_some():
    entry = {"base": "x", "corpus": "c", "weights": True, "calibrate": {"tokens": 9}}
    with pytest.raises(VocabsmithError, match="none of the steps adds a token"):
        planned({"c": {"files": "c.txt"}}, t=entry)


@pytest.mark.parametrize("holdout", [0.05, 0])
def test_calibration_is_tuned_judged_and_evaluated_on_different_text(
    holdout, monkeypatch, tmp_path
):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    draw, words = random.Random(0), [word for word in prose()[0].split() if word.isalpha()]
    texts = [" ".join(draw.choices(words, k=100)) for _ in range(22)]
    Path("own.jsonl").write_text(as_jsonl({"text": text} for text in texts))
    base, given = byte_tokenizer(texts, 20), []
    save_model(random_model("GPT2LMHeadModel", len(base)), base, Path("base"))

    def calibrate(model, base, result, settings, training, judged, target, source):
        given.extend([training, judged])
        target.mkdir()
        return {}

    monkeypatch.setattr("vocabsmith.outputs.calibration.jobs.calibrate", calibrate)
    monkeypatch.setattr("vocabsmith.outputs.evaluation.jobs.evaluate", lambda *a: a[-1].texts)
    entry = {"base": "base", "corpus": "own", "steps": [{"extend": {"add": 5}}], "weights": True}
    entry |= {"calibrate": {"tokens": 100}, "evaluate": True}
    plan = planned({"own": {"files": "own.jsonl", "holdout": holdout}}, grown=entry)
    measured, (training, judged) = report_part(plan, "evaluate_model").metrics["own"], given
    assert training and judged and bool(measured) == bool(holdout)
    assert not any(text in other for text in judged + measured for other in training)
    assert not set(judged) & set(measured)


@pytest.mark.slow
def test_a_tuned_model_follows_its_tokenizer_through_two_entries(tmp_path):
    pytest.importorskip("torch")
    from transformers import AutoModelForCausalLM, AutoTokenizer

    project, base = Project(tmp_path), byte_tokenizer(prose()[:20], 100)
    save_model(random_model("LlamaForCausalLM", len(base)), base, tmp_path / "base")
    edit_json(tmp_path / "base/config.json", cursor_id=len(base) - 1)
    project.write("base/train.txt", "Not to be shared.")
    project.write("text.jsonl", as_jsonl([{"text": text} for text in prose()[:60]]))
    common = {"corpus": "text", "weights": True}
    grown = {"steps": [{"extend": {"add": 20}}], "calibrate": {"tokens": 500}}
    grown["id_fields"] = {"cursor_id": False}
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
    assert "no loader reads them: train.txt." in " ".join(project.json("grown")["notes"])
    assert not (folder / "train.txt").exists()
    rows = AutoModelForCausalLM.from_pretrained(folder).get_input_embeddings().num_embeddings
    assert rows == len(AutoTokenizer.from_pretrained(folder)) == len(base) + 20
    assert "Tuning on" in (project.results / "grown/report.html").read_text()

    report = project.json("shrunk")
    assert [check["name"] for check in report["checks"] if not check["passed"]] == ["model_quality"]
    assert "Bits per byte, base" in (project.results / "shrunk/report.html").read_text()
    assert not (project.results / "shrunk/model").exists()
