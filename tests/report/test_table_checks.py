"""The report's job checks the tables that it publishes, and the shares of a mix."""

from dataclasses import replace

import pyarrow as pa
import pytest

from helpers.corpus_files import as_jsonl
from helpers.families import FOREIGN, prose, small_tokenizer
from helpers.jobs import jobs_of, last_built, planned
from vocabsmith.checks.table_checks import id_map_check, mix_check
from vocabsmith.counting.word_files import WordCounts
from vocabsmith.jsonfiles import read_json
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.id_map import base_ids
from vocabsmith.tokenizer.loading import reload_tokenizer

BASE, SHARES = small_tokenizer("byte-level"), {"prose": 1, "foreign": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    save_tokenizer(BASE, folder / "base")
    for name, texts in (("prose", prose()[:20]), ("foreign", FOREIGN)):
        (folder / f"{name}.jsonl").write_text(as_jsonl({"text": text} for text in texts))
    return folder


@pytest.fixture
def plan(folder, monkeypatch):
    monkeypatch.chdir(folder)
    corpora = {name: {"files": f"{name}.jsonl"} for name in SHARES} | {"both": {"mix": SHARES}}
    return planned(corpora, t={"base": "base", "corpus": "both", "steps": ["reorder"]})


def test_a_report_has_both_checks(plan):
    checks = read_json(last_built(plan, "write_report") / "report.json")["checks"]
    assert {"id_map", "mix_shares"} <= {check["name"] for check in checks if check["passed"]}


@pytest.mark.parametrize("damage", ["id 0 has no base id", "it runs backwards"])
def test_a_damaged_id_map_fails(plan, damage, tmp_path):
    result = reload_tokenizer(last_built(plan, "reorder") / "tokenizer")
    wrong = base_ids(result, BASE).tolist()
    if damage == "id 0 has no base id":
        wrong = [i or None for i in base_ids(BASE, result).tolist()]
    table = pa.table({"id": range(len(result)), "base_id": wrong})
    with pa.ipc.new_file(file := tmp_path / "id_map.arrow", table.schema) as writer:
        writer.write_table(table)
    assert id_map_check(file, BASE, result).passed is False


@pytest.mark.parametrize(
    ("weights", "message"),
    [([], "without their shares"), ([1, 3], "prose is weighted"), (None, "the counts hold")],
    ids=["no weights", "shares for weights", "counts not weighted"],
)
def test_a_mix_that_is_weighted_wrongly_fails(plan, weights, message):
    last_built(plan, "write_report")
    words = WordCounts(plan.results.root / jobs_of(plan, "write_report")[0].inputs["words"][0])
    if weights is None:
        table, summary = words.table()[:50], words.summary
    else:
        table, summary = words.table(), replace(words.summary, weights=weights)
    check = mix_check(table, summary, SHARES)
    assert check.passed is False and message in check.detail
