"""Weights, calibration and evaluation in a real run."""

import pytest

from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.runs import Project
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.errors import VocabsmithError
from vocabsmith.locating import locate

pytestmark = pytest.mark.slow
pytest.importorskip("torch")


def test_a_model_follows_its_tokenizer_through_two_entries(tmp_path):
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


def test_a_cut_classifier_fails_its_gate_on_reviews_and_a_reordered_one_passes(tmp_path):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    try:
        locate(name, "main", weights=True)
    except VocabsmithError as error:
        pytest.skip(str(error))
    subjects = ("The film", "Her acting", "This sequel", "The ending")
    verdicts = ["superb", "dreadful", "hilarious", "tedious"]
    verdicts += ["gorgeous", "clumsy", "delightful", "lifeless"]
    reviews = [f"{subject} was {verdict}." for subject in subjects for verdict in verdicts]
    project = Project(tmp_path)
    for corpus, texts in (("docs", prose()), ("reviews", reviews)):
        project.write(f"{corpus}.jsonl", as_jsonl([{"text": text} for text in texts]))
    common = {"base": name, "corpus": "docs", "test_on": "reviews", "weights": True}
    common["evaluate"] = {"max_loss": 0.15, "excerpts": 20}
    entries = {
        "cut": {**common, "steps": [{"subset": {"size": 3000}}]},
        "unharmed": {**common, "steps": ["reorder"]},
    }
    corpora = {corpus: {"files": f"{corpus}.jsonl"} for corpus in ("docs", "reviews")}
    shown = project.run({"corpora": corpora, "tokenizers": entries}, succeeds=False)
    assert "model_quality: On reviews" in shown and "a check failed: cut\n" in shown
    assert "Model: 267.8 → 183.3 MB; worst on reviews" in shown
    evaluation = project.json("cut")["metrics"]["evaluation"]
    assert evaluation["loss"]["value"] < 0.15 < evaluation["corpora"]["reviews"]["loss"]["value"]
    assert evaluation["corpora"]["reviews"]["answers"]["flipped"][0]["text"] in reviews
