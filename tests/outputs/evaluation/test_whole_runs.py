"""`evaluate` in a real run."""

import pytest

from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.runs import Project
from vocabsmith.errors import VocabsmithError
from vocabsmith.locating import locate

pytestmark = pytest.mark.slow
pytest.importorskip("torch")


def test_a_cut_classifier_fails_its_gate_on_reviews(tmp_path):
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
    cut = {"base": name, "corpus": "docs", "test_on": "reviews", "weights": True}
    cut |= {"steps": [{"subset": {"size": 3000}}], "evaluate": {"max_loss": 0.15, "excerpts": 20}}
    corpora = {corpus: {"files": f"{corpus}.jsonl"} for corpus in ("docs", "reviews")}
    shown = project.run({"corpora": corpora, "tokenizers": {"cut": cut}}, succeeds=False)
    assert "model_quality: On reviews" in shown and "a check failed: cut\n" in shown
    assert "Model: 267.8 → 183.3 MB; worst on reviews" in shown
    evaluation = project.json("cut")["metrics"]["evaluation"]
    assert evaluation["loss"]["value"] < 0.15 < evaluation["corpora"]["reviews"]["loss"]["value"]
    assert evaluation["corpora"]["reviews"]["answers"]["flipped"][0]["text"] in reviews
