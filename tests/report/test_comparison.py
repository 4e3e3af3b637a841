"""`test_on`, and every entry against every corpus, in a real run."""

import csv
import random

import pandas as pd
import pytest
from tokenizers import Tokenizer

from helpers.corpus_files import as_jsonl
from helpers.families import FOREIGN, prose, small_tokenizer
from helpers.jobs import jobs_of, planned
from helpers.runs import Project
from vocabsmith.errors import VocabsmithError
from vocabsmith.report.comparison import comparison
from vocabsmith.report.costs import Costs
from vocabsmith.report.summary import Report
from vocabsmith.tokenizer.files import save_tokenizer

FORMULA = "=1+1"
UNSEEN = [" ".join(random.Random(n).choices(FOREIGN[0].split(), k=30)) for n in range(30)]
CORPORA = {
    "docs": {"files": "docs.jsonl", "holdout": 0.3},
    "more": {"files": "more.jsonl", "holdout": 0.3},
    "both": {"mix": {"docs": 1, "more": 1}},
    FORMULA: {"files": "unseen.jsonl"},
    "unused": {"files": "missing.jsonl"},
}
CUT = {"base": "base", "corpus": "docs", "steps": [{"subset": {"size": 400}}]}
LOSSY = {"subset": {"size": 40, "dropped": "replace", "replacement": "the"}}


def write_inputs(project):
    save_tokenizer(small_tokenizer("byte-level"), project.folder / "base")
    for name, texts in (("docs", prose()[:30]), ("more", prose()[150:180]), ("unseen", UNSEEN)):
        project.write(f"{name}.jsonl", as_jsonl([{"text": text} for text in texts]))
    return project


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = write_inputs(Project(tmp_path_factory.mktemp("comparison")))
    entries = {
        "stock": {"base": "base", "test_on": ["docs", FORMULA]},
        "cut": {**CUT, "test_on": [FORMULA, "docs"]},
        "alone": CUT,
        "lossy": {**CUT, "corpus": "both", "steps": [LOSSY]},
    }
    project.write("results/summary.csv", "mine")
    shown = project.run({"corpora": CORPORA, "tokenizers": entries})
    table = pd.read_csv(project.results / "summary.csv").set_index(["name", "corpus"])
    return project, shown, table


def test_a_corpus_that_is_only_tested_on_is_measured_whole_and_shapes_nothing(run):
    project, _, _ = run
    tokenizer = Tokenizer.from_file(str(project.results / "cut/tokenizer/tokenizer.json"))
    tokens = sum(len(tokenizer.encode(text, add_special_tokens=False)) for text in UNSEEN)
    metrics = project.json("cut")["metrics"]
    assert list(metrics["corpora"]) == metrics["test_on"] == [FORMULA]
    assert metrics["corpora"][FORMULA]["result"]["tokens"] == tokens
    assert metrics["corpora"][FORMULA]["tokens_ratio"] > 2 > metrics["tokens_ratio"]
    assert project.outputs("cut") == project.outputs("alone")


def test_the_console_and_the_first_screen_give_the_worst_or_say_that_none_was_measured(run):
    project, shown, _ = run
    assert f"Text: worst on {FORMULA}" in shown.partition("\ncut ")[2].partition("\nalone ")[0]
    assert "Other text was not measured for alone, lossy" in shown
    pages = {n: (project.results / n / "report.html").read_text() for n in ("cut", "alone")}
    assert f"does worst on {FORMULA}" in pages["cut"].partition("How do I load it?")[0]
    assert ["Other text was not measured" in page for page in pages.values()] == [False, True]


def test_every_entry_meets_every_corpus_on_the_same_text(run):
    project, _, table = run
    assert len(table) == 4 * 4 and table["bytes_per_token"].notna().all()
    assert table.loc["cut"].equals(table.loc["alone"])
    own = project.json("cut")["metrics"]
    for name, side in (("cut", "result"), ("stock", "base")):
        assert table["bytes_per_token"][name, "docs"] == pytest.approx(own[side]["bytes_per_token"])
    densities = table.loc["cut", "bytes_per_token"].drop("both")
    assert set(table.loc["cut", "worst_corpus"]) == {densities.idxmin()}
    assert table["spread"]["cut", "docs"] == pytest.approx(densities.max() / densities.min())


def test_compression_from_losing_text_is_marked_and_never_best(run):
    project, _, table = run
    assert table.xs("docs", level="corpus")["bytes_per_token"].idxmax() == "lossy"
    assert set(table.index[table["loses_text"]].get_level_values("name")) == {"lossy"}
    assert list(table.index[table["is_best"]].get_level_values("name")) == ["stock"] * 4
    assert (project.results / "index.html").read_text().count("<small>best</small>") == 4


def test_text_that_a_tokenizer_cannot_read_is_its_worst_however_few_tokens_it_takes():
    corpora = {
        name: {"base": figures, "result": figures, "tokens_ratio": 1}
        for name, density, lost in (("english", 3, 0.02), ("amharic", 16, 0.85), ("finnish", 2, 0))
        for figures in [{"tokens": 9, "bytes_per_token": density, "lost_share": lost}]
    }
    report = Report(1, "stock", True, [], [], {"corpus": None, "corpora": corpora})
    table = comparison([report], {}, {name: [name] for name in corpora}, {})
    assert set(table["worst_corpus"]) == {"amharic"} and table["spread"].isna().all()
    assert "worst on amharic" in Costs(report.metrics).console_lines()[0]


@pytest.mark.parametrize(("lost", "is_inherited"), [(0.02, True), (0.03, False)])
def test_loss_that_the_base_has_too_is_not_laid_on_the_edit(lost, is_inherited):
    base = {"size": 9, "tokens": 9, "bytes_per_token": 3, "lost_share": 0.02}
    figures = {"base": base, "result": base | {"size": 5, "lost_share": lost}}
    report = Report(1, "cut", True, [], [], {"corpus": "c", "tokens_ratio": 1.0001, **figures})
    (row,) = comparison([report], {}, {"c": ["c"]}, {}).to_dict("records")
    assert (row["loses_text"], row["is_loss_inherited"]) == (True, is_inherited)
    assert "tokens" not in Costs(report.metrics).in_words("c")


def test_a_spreadsheet_runs_no_name_and_the_users_own_table_is_kept(run):
    project, shown, _ = run
    with (project.results / "summary.csv").open(newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert f"'{FORMULA}" in cells and FORMULA not in cells
    assert "now in results/edited-1/summary.csv" in shown
    assert (project.results / "edited-1/summary.csv").read_text() == "mine"


def test_planning_measures_nothing_twice_and_never_on_fitted_text(tmp_path, monkeypatch):
    monkeypatch.chdir(write_inputs(Project(tmp_path)).folder)
    assert not jobs_of(planned(CORPORA, a={**CUT, "test_on": "docs"}, b=CUT), "measure_tokenizer")
    plan = planned(CORPORA, a=CUT, b={"base": "a", "test_on": ["docs", "more"]})
    parts = {job.context["corpus"]: job.settings["part"] for job in jobs_of(plan, "draw_sample")}
    assert parts == {"docs": "held_out", "more": None}
    with pytest.raises(VocabsmithError, match=r"a\.test_on: there is no corpus named 'doc'"):
        planned(CORPORA, a={**CUT, "test_on": "doc"})


def test_no_entry_is_best_on_its_own_training_text():
    figures = {"corpus": "c", "base": None, "result": {"tokens": 9, "bytes_per_token": 9.0}}
    fitted = Report(1, "fitted", True, [], [], figures | {"samples": {"c": {"is_held_out": False}}})
    further = {"other": {"c": {"result": {"tokens": 27, "bytes_per_token": 3.0}}}}
    rows = comparison([fitted, Report(1, "other", True, [], [], {})], further, {"c": ["c"]}, {})
    assert rows[["is_training_text", "is_best"]].values.tolist() == [[True, False], [False, True]]
