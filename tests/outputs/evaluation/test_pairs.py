"""`evaluate.pairs` gives the figures of sentence-transformers' own evaluators."""

import csv
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers.families import prose
from helpers.jobs import planned, report_part
from helpers.runs import Project
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from helpers.whisper_and_clip import tiny_clip
from vocabsmith.errors import VocabsmithError

library = pytest.importorskip("sentence_transformers")
stats = pytest.importorskip("scipy.stats")

CUT = [{"subset": {"size": 262, "by": "random"}}]
NOTHING = [{"subset": {"fraction": 1, "by": "random"}}]


def prepare(architecture, *, scored, **settings):
    """Write a model, and pairs that share more or fewer words. Return the pairs."""
    model = random_model(architecture, 459, **settings)
    save_model(model, byte_tokenizer(prose()[:20], 200, template=True), Path("base"))
    edit_json(Path("base/tokenizer_config.json"), pad_token="<pad>", model_max_length=128)
    words, draw, rows = sorted(set(filter(str.isalpha, prose()[0].split()))), random.Random(0), []
    for number in range(40):
        first, shared = draw.sample(words, 5), number % 6 if scored else 4
        second = first[:shared] + draw.sample(words, 5 - shared)
        rows.append([" ".join(first), " ".join(second), *[shared] * scored])
    with Path("pairs.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return rows


def entry(steps, **evaluate):
    evaluate["pairs"] = "pairs.csv"
    return {"base": "base", "steps": steps, "weights": True, "evaluate": evaluate}


def measured(steps, **evaluate):
    plan = planned({}, small=entry(steps, **evaluate))
    part = report_part(plan, "evaluate_pairs")
    (model,) = plan.results.store.glob("write_model/*/model")
    return part, {"base": "base", "result": str(model)}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_an_embedder_gets_the_correlation_of_its_cosines():
    firsts, seconds, scores = zip(*prepare("BertModel", scored=True), strict=True)
    part, folders = measured(CUT)
    for side, folder in folders.items():
        model = library.SentenceTransformer(folder)
        old, new = (model.encode(list(s), normalize_embeddings=True) for s in (firsts, seconds))
        expected = stats.spearmanr((old * new).sum(1).round(5), scores).statistic
        assert part.metrics["pairs.csv"][side] == pytest.approx(expected, abs=0.01)
    assert part.checks == []


def test_without_scores_an_embedder_gets_the_rank_of_each_answer():
    queries, answers = zip(*prepare("BertModel", scored=False), strict=True)
    part, folders = measured(CUT)
    for side, folder in folders.items():
        model = library.SentenceTransformer(folder)
        order = model.similarity(*map(model.encode, (queries, answers))).argsort(descending=True)
        ranks = [row.index(own) + 1 for own, row in enumerate(order.tolist())]
        assert part.metrics["pairs.csv"][side] == pytest.approx(np.mean(1 / np.array(ranks)))


def test_clip_is_measured_by_its_text_embeddings():
    prepare("BertModel", scored=True)
    shutil.rmtree("base")
    tiny_clip(Path("base"))
    figures = measured(NOTHING)[0].metrics["pairs.csv"]
    assert figures["base"] == figures["result"] != 0


@pytest.mark.parametrize("scored", [True, False])
def test_a_reranker_is_measured_by_its_own_scores(scored):
    rows = prepare("BertForSequenceClassification", scored=scored, num_labels=1)[:10]
    Path("pairs.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    part, folders = measured(CUT)
    model = library.CrossEncoder(folders["result"])
    scores = model.predict([(a[0], b[1]) for a in rows for b in rows]).reshape(10, 10)
    expected = np.mean(1 / (scores >= scores.diagonal()[:, None]).sum(1))
    if scored:
        expected = stats.spearmanr(scores.diagonal(), [row[2] for row in rows]).statistic
    assert part.metrics["pairs.csv"]["result"] == pytest.approx(expected)


@pytest.mark.parametrize(("steps", "passed"), [(CUT, False), (NOTHING, True)], ids=["cut", "whole"])
def test_max_loss_limits_the_figure(steps, passed):
    rows = prepare("BertModel", scored=False)
    model = library.SentenceTransformer("base")
    # With the base's own scores, any change is for the worse.
    lines = (f"{a},{b},{model.similarity(*model.encode([a, b])).item()}\n" for a, b in rows)
    Path("pairs.csv").write_text("".join(lines))
    (check,) = measured(steps, max_loss=0.01)[0].checks
    assert check.passed is passed and "On pairs.csv, Spearman's correlation" in check.detail


def test_numbers_that_the_base_does_not_follow_cannot_meet_max_loss():
    rows, model = prepare("BertModel", scored=False), library.SentenceTransformer("base")
    lines = (f"{a},{b},{-model.similarity(*model.encode([a, b])).item()}\n" for a, b in rows)
    Path("pairs.csv").write_text("".join(lines))
    (check,) = measured(CUT, max_loss=0.01)[0].checks
    assert check.blocks and "hardly follow" in check.detail


def test_another_kind_of_model_or_a_bad_table_stops_the_run_while_it_is_planned():
    prepare("LlamaForCausalLM", scored=True)
    with pytest.raises(VocabsmithError, match="embedders and rerankers"):
        planned({}, small=entry(CUT))
    prepare("BertModel", scored=True)
    Path("pairs.csv").unlink()
    with pytest.raises(VocabsmithError, match=r"evaluate\.pairs.*pairs\.csv"):
        planned({}, small=entry(CUT))


@pytest.mark.slow
def test_a_sweep_without_a_corpus_shows_its_pairs_everywhere(tmp_path):
    prepare("BertModel", scored=True)
    project, steps = Project(tmp_path), [{"subset": {"size": [300, 459], "by": "random"}}]
    shown = project.run({"tokenizers": {"small": entry(steps)}})
    assert shown.count("Pairs: on pairs.csv, Spearman's correlation went from") == 2
    assert "No text was measured" not in shown and len(project.finished("score_pairs")) == 1
    assert "Loss on pairs, at each size" in (project.results / "index.html").read_text()
    assert "40 pairs of" in (project.results / "small-300/model/README.md").read_text()
    rows = list(csv.DictReader((project.results / "summary.csv").read_text().splitlines()))
    assert rows[1]["pairs_base"] == rows[1]["pairs_result"] != rows[0]["pairs_result"]
