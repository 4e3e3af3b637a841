"""`parallel` shows what each language pays, and `fair` evens that out."""

import csv
import json
import shutil
from itertools import product
from pathlib import Path

import pytest

from helpers.corpus_files import as_jsonl
from helpers.editing import ids_of
from helpers.families import prose, small_tokenizer
from helpers.jobs import jobs_of, last_built, planned
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_record
from vocabsmith.report.summary import Report, summary
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

LOWER = "abcdefghijklmnopqrstuvwxyz"
# Three languages that say the same: one in two-byte letters, and one with longer words.
LANGUAGES = {
    "plain": str,
    "greek": lambda text: text.translate(str.maketrans(LOWER, "αβγδεζηθικλμνξοπρστυφχψωάέ")),
    "long": lambda text: " ".join(f"{word[::-1]}{'oi'[len(word) % 2]}ka" for word in text.split()),
}
LINES = list(
    dict.fromkeys(
        " ".join(words)
        for text in prose()
        for line in text.lower().splitlines()
        if len(words := [word for word in line.split() if word.isalpha()]) > 3
    )
)
TRAINING, PARALLEL, TEST = LINES[::2], LINES[1::4], LINES[3::4]


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {"all": {"mix": {"plain": 5, "greek": 1, "long": 1}}}
    found["all"]["parallel"] = {name: f"{name}-same" for name in reversed(LANGUAGES)}
    for name, spoken in LANGUAGES.items():
        Path(f"{name}.jsonl").write_text(as_jsonl(list(map(spoken, TRAINING))))
        # As passages, each of these files would have another number of documents.
        Path(f"{name}.txt").write_text("\n".join(map(spoken, PARALLEL)))
        found |= {name: {"files": f"{name}.jsonl"}, f"{name}-same": {"files": f"{name}.txt"}}
    return found


def lengths(tokenizer, lines=TEST):
    return [sum(map(len, ids_of(tokenizer, list(map(f, lines))))) for f in LANGUAGES.values()]


def made(corpora, step, settings, **entry):
    plan = planned(corpora, own={"corpus": "all", "steps": [{step: settings}], **entry})
    return load_tokenizer(last_built(plan, step) / "tokenizer"), plan


def report_of(plan):
    return json.loads((last_built(plan, "write_report") / "report.json").read_bytes())


SETUPS = {
    "bytes": {},
    "fallback": {"alphabet": "byte_fallback"},
    "wordpiece": {"algorithm": "wordpiece"},
    "superwords": {"superwords": 0.3},
    "documents": {"count": "documents", "min_documents": 3, "exclude": ["ing"]},
}


@pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
def test_fair_training_evens_out_unseen_text(corpora, setup):
    plain = lengths(made(corpora, "train", {"size": 1500, **setup})[0])
    tokenizer, plan = made(corpora, "train", {"size": 1500, "fair": True, **setup})
    fair = lengths(tokenizer)
    assert max(fair) / min(fair) < 1.04 < 1.3 < max(plain) / min(plain) and max(fair) < max(plain)
    report = report_of(plan)
    assert report["passed"] and "`fair`" in json.dumps(report["checks"])
    assert report["metrics"]["parallel"]["all"]["rows"] == pytest.approx(len(PARALLEL) / 5, abs=10)


@pytest.mark.parametrize("family", ["byte-level", "llama2", "unigram"])
def test_a_fair_extension_goes_to_the_languages_that_the_base_lacks(corpora, family):
    save_tokenizer(base := small_tokenizer(family), Path("base"))
    tokenizer, plan = made(corpora, "extend", {"add": 900, "fair": True}, base="base")
    before, after = lengths(base), lengths(tokenizer)
    assert max(after) / min(after) < 1.08 < 1.5 < max(before) / min(before)
    assert report_of(plan)["passed"]


def test_a_language_with_nothing_left_to_learn_does_not_hold_up_the_others(corpora):
    Path("greek.jsonl").write_text(as_jsonl(list(map(LANGUAGES["greek"], TRAINING[:3]))))
    tokenizer, plan = made(corpora, "train", {"size": 1000, "fair": True})
    assert len(tokenizer) == 1000 and report_of(plan)["passed"]
    assert "In spite of fair, greek takes" in " ".join(report_of(plan)["notes"])


def test_members_that_share_a_parallel_text_both_get_tokens(corpora):
    corpora["all"]["parallel"]["long"] = "plain-same"
    first = made(corpora, "train", {"size": 1000, "fair": True})[0]
    corpora["all"]["mix"] = dict.fromkeys(reversed(LANGUAGES), 1)
    second, plan = made(corpora, "train", {"size": 1000, "fair": True})
    assert lengths(first) == pytest.approx(lengths(second), rel=0.01) and report_of(plan)["passed"]


@pytest.mark.parametrize(
    ("copied", "is_training_text"), [(PARALLEL[:100], False), (PARALLEL, True)]
)
def test_rows_that_are_training_text_are_left_out_or_named(corpora, copied, is_training_text):
    Path("plain.jsonl").write_text(as_jsonl([*TRAINING, *copied]))
    corpora["plain"]["holdout"] = 0
    found = report_of(made(corpora, "train", {"size": 300})[1])["metrics"]["parallel"]["all"]
    assert found["is_training_text"] is is_training_text
    assert found["rows"] == len(PARALLEL) - 100 * (not is_training_text)


def test_rows_that_have_slipped_are_refused(corpora):
    Path("long.txt").write_text("\n".join(map(LANGUAGES["long"], ["", *PARALLEL[1:], "more"])))
    with pytest.raises(VocabsmithError, match="long-same have slipped"):
        made(corpora, "train", {"size": 300, "fair": True})


def test_neither_shards_nor_a_sweep_change_a_fair_result(corpora):
    alone, _ = made(corpora, "train", {"size": 700, "fair": True})
    corpora = {
        name: one if "mix" in one else one | {"shard_mb": 0.02} for name, one in corpora.items()
    }
    swept, plan = made(corpora, "train", {"size": [900, 700], "fair": True})
    assert len(jobs_of(plan, "count_words")) > 6 and swept.to_spec() == alone.to_spec()


def test_the_check_fails_on_a_result_that_was_not_fair(corpora):
    _, plain = made(corpora, "train", {"size": 1500})
    _, plan = made(corpora, "train", {"size": 1500, "fair": True})
    shutil.copytree(last_built(plain, "train"), last_built(plan, "train"), dirs_exist_ok=True)
    failed = [check["detail"] for check in report_of(plan)["checks"] if check["passed"] is False]
    assert failed and "fair was not met" in failed[0]


def test_every_entry_is_measured_and_a_fair_one_only_on_rows_that_did_not_steer_it(corpora):
    save_tokenizer(base := small_tokenizer("byte-level"), Path("base"))
    entries = {"as-is": {"base": "base", "test_on": "all"}, "apart": {"base": "base"}}
    plan = planned(corpora, **entries)
    rows = csv.DictReader(
        (last_built(plan, "write_index") / "summary.csv").read_text().splitlines()
    )
    cells = {(row["name"], row["corpus"]): row for row in rows}
    expected = dict(zip(LANGUAGES, lengths(base, PARALLEL), strict=True))
    for name, (language, tokens) in product(entries, expected.items()):
        assert int(cells[name, language]["parallel_tokens"]) == tokens
        assert float(cells[name, language]["parallel_cost"]) == tokens / expected["plain"]
    assert cells["as-is", "all"]["parallel_cost"] == cells["as-is", "greek"]["parallel_cost"]

    _, plan = made(corpora, "train", {"size": 300, "fair": True})
    folder = last_built(plan, "read_parallel")
    steering, held_out = (
        json.loads((folder / f"{n}.json").read_bytes())["texts"] for n in ("steering", "held_out")
    )
    assert sorted(steering[0] + held_out[0]) == sorted(PARALLEL)
    assert jobs_of(plan, "measure_parallel")[0].inputs["texts"][0].endswith("held_out.json")


def test_parallel_texts_of_unequal_length_are_refused(corpora):
    Path("long.txt").write_text("\n".join(PARALLEL[:-1]))
    plan = planned(corpora, own={"corpus": "all", "steps": [{"train": {"size": 300}}]})
    message = f"greek-same has {len(PARALLEL):,}, long-same has {len(PARALLEL) - 1:,}"
    with pytest.raises(VocabsmithError, match=f"corpora.all.parallel.*{message}"):
        last_built(plan, "read_parallel")


@pytest.mark.parametrize(
    ("parallel", "settings", "message"),
    [
        ({"plain": "plain-same"}, {}, "no text for 'greek'"),
        ({"latin": "plain-same"}, {}, "'latin', which is not in the mix"),
        (dict.fromkeys(LANGUAGES, "nowhere"), {}, "no corpus named 'nowhere'"),
        ({}, {}, "fair needs the same content"),
        (None, {"algorithm": "unigram"}, "Use algorithm: bpe"),
    ],
    ids=["lacking", "stray", "unknown", "none", "unigram"],
)
def test_what_cannot_be_fair_is_refused_while_planning(corpora, parallel, settings, message):
    corpora["all"] |= {} if parallel is None else {"parallel": parallel}
    steps = [{"train": {"size": 500, "fair": True, **settings}}]
    with pytest.raises(VocabsmithError, match=message):
        planned(corpora, own={"corpus": "all", "steps": steps})


def test_the_console_names_the_gap(corpora):
    plan = made(corpora, "train", {"size": 300, "fair": True, "reserved": 4})[1]
    shown = summary([read_record(last_built(plan, "write_report") / "report.json", Report)], Path())
    assert "Languages: the same content takes" in shown
