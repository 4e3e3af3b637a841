"""`where`, `sample` and `dedup` keep the same documents, however a corpus is saved or sharded."""

import csv
import json
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vocabsmith
from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.jobs import built, jobs_of, last_built, planned, report_part
from vocabsmith.corpus.selection import dedup
from vocabsmith.corpus.shards import PARTS, Shard
from vocabsmith.errors import VocabsmithError

ROWS = [
    {
        "text": f"document {n} of some words",
        "language": ("fi", "no", "en")[n % 3],
        "score": n % 10 / 10,
        "long": n % 2 == 0,
        "day": datetime(2024, 1 + n % 12, 28, 12),
    }
    for n in range(240)
]
STEPS = [{"train": {"size": 270}}]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, rows=ROWS):
    plain = [{k: v.isoformat() if k == "day" else v for k, v in row.items()} for row in rows]
    if name.endswith("parquet"):
        table = pa.Table.from_pylist(rows)
        if "score" in rows[0]:
            table = table.set_column(2, "score", table["score"].cast(pa.float32()))
        pq.write_table(table, name, row_group_size=50)
    elif name.endswith("csv"):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in plain)])
    else:
        Path(name).write_text(as_jsonl(plain) if name.endswith("l") else json.dumps(plain))
    return name


def plan_of(**corpus):
    return planned({"c": corpus}, t={"corpus": "c", "steps": STEPS})


def shards_of(**corpus):
    plan = plan_of(**corpus)
    jobs = jobs_of(plan, "drop_copies") or jobs_of(plan, "read_files")
    return [Shard(built(plan, job) / "shard") for job in jobs]


def kept(parts=("train",), **corpus):
    shards = shards_of(**{"holdout": 0} | corpus)
    return [
        t for part in parts for one in shards for b in one.read(part) for t in b["text"].to_pylist()
    ]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.parquet"])
@pytest.mark.parametrize(
    ("where", "matches"),
    [
        ({"language": "fi"}, lambda row: row["language"] == "fi"),
        ({"Language": ["en", False]}, lambda row: row["language"] != "fi"),
        ({"score": {"min": 0.7}, "long": True}, lambda row: row["score"] == 0.8),
        ({"score": {"min": 0.1, "max": 0.7}}, lambda row: 0.1 <= row["score"] <= 0.7),
        ({"score": {"min": "5e-1"}}, lambda row: row["score"] >= 0.5),
        ({"day": {"min": "2024-12-28 11:00"}}, lambda row: row["day"].month == 12),
        ({"day": {"max": datetime(2024, 1, 28, 13)}}, lambda row: row["day"].month == 1),
        ({"score": 0}, lambda row: not row["score"]),
        ({"day": {"max": datetime(2024, 2, 28).date()}}, lambda row: row["day"].month <= 2),
    ],
)
def test_where_keeps_the_same_rows_in_every_format(name, where, matches):
    assert kept(files=save(name), where=where) == [row["text"] for row in ROWS if matches(row)]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_where_follows_a_path_and_a_missing_value_never_matches(name):
    rows = [{"text": t, "meta": m} for t, m in zip("abc", ({"n": 1}, None, {"n": 2}), strict=True)]
    assert kept(files=save(name, rows), where={"meta.n": {"max": 1}}) == ["a"]
    with pytest.raises(VocabsmithError, match=r"meta\.m has no value beside the keys 'n'"):
        last_built(plan_of(files=name, where={"meta.m": 1}), "draw_sample")


def test_where_holds_in_each_range_of_a_large_file_and_before_a_limit(monkeypatch):
    expected, corpus = [row["text"] for row in ROWS[::3]], {"where": {"language": "fi"}}
    assert kept(files=save("a.jsonl"), limit=5, **corpus) == expected[:5]
    monkeypatch.setattr("vocabsmith.pipeline.planning.shards.RANGE_BYTES", 3000)
    assert kept(files="a.jsonl", shard_mb=0.003, **corpus) == expected


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
def test_a_column_that_does_not_exist_is_refused_while_planning(name):
    with pytest.raises(VocabsmithError, match=r"no column 'lang'.*'text', 'language', 'score'"):
        plan_of(files=save(name), where={"lang": "fi"})


@pytest.mark.parametrize("rule", ["merge_counts", "draw_sample"])
def test_a_filter_that_leaves_nothing_names_the_values(rule):
    with pytest.raises(VocabsmithError, match="language has 'fi', 'no', 'en'"):
        last_built(plan_of(files=save("a.csv"), where={"language": "fin"}), rule)


@pytest.mark.parametrize("where", [{"a": []}, {"a": {"least": 1}}, {"a": None}, {"a": [[1]]}])
def test_a_bad_condition_is_refused(where):
    with pytest.raises(VocabsmithError, match=r"where\.a.*Give a value"):
        plan_of(files=save("a.csv"), where=where)


def test_a_number_that_cannot_be_read_is_not_dropped_in_silence():
    Path("a.csv").write_text("text;score\none;4\ntwo;n/a\nthree;3,5\n")
    with pytest.raises(VocabsmithError, match="line 4 has '3,5' in score"):
        kept(files="a.csv", where={"score": {"min": 3}})


def test_plain_text_has_no_columns():
    Path("a.txt").write_text("some text")
    with pytest.raises(VocabsmithError, match="no columns for `where`"):
        kept(files="a.txt", where={"language": "fi"})


def test_python_takes_where():
    texts = vocabsmith.read(save("a.csv"), where={"language": "fi"})
    with pytest.warns(UserWarning, match="Of the 240 documents of a.csv, `where` removed 160"):
        vocabsmith.train(texts, size=270)


def test_a_sample_goes_by_the_text_alone_and_not_by_the_holdout():
    rows = [{"text": f"document {n}"} for n in range(4000)]
    files = [save("a.jsonl", rows[:999]), save("b.parquet", rows[999:])]
    half = kept(files=files, sample=0.5, shard_mb=0.001)
    assert 1900 < len(half) < 2100 and half == kept(files=save("c.csv", rows), sample=0.5)
    assert set(kept(files=files, sample=0.1)) < set(half)
    assert 160 < len(kept(["held_out"], files=files, sample=0.5, holdout=0.1)) < 240


@pytest.mark.parametrize(("shard_mb", "in_memory"), [(64, 10**6), (0.001, 50)])
def test_dedup_keeps_the_first_of_each_across_files(monkeypatch, shard_mb, in_memory):
    monkeypatch.setattr(dedup, "_IN_MEMORY", in_memory)
    texts = [f"document {n * n % 211}" for n in range(600)]
    files = [
        save(f"{n}.jsonl", [{"text": t} for t in texts[n : n + 100]]) for n in range(0, 600, 100)
    ]
    distinct, corpus = list(dict.fromkeys(texts)), {"dedup": True, "shard_mb": shard_mb}
    assert kept(files=files, **corpus) == distinct
    plain = save("plain.jsonl", [{"text": text} for text in distinct])
    assert kept(PARTS, files=files, holdout=0.2, **corpus) == kept(PARTS, files=plain, holdout=0.2)


def test_the_passages_of_a_file_stay_one_document():
    text = "\n".join(prose()[:8]) + "\n"
    for name, content in (("a", text), ("b", text), ("c", text + "\n".join(prose()[8:12]))):
        Path(f"{name}.txt").write_text(content)
    (shard,) = shards_of(files="*.txt", dedup=True, holdout=0)
    assert shard.listing.whole_documents == 2 and shard.listing.has_passages


def test_the_report_says_what_each_removed():
    corpus = {"where": {"long": True}, "sample": 0.5, "dedup": True}
    part = report_part(plan_of(files=[save("a.csv"), save("b.parquet")], **corpus), "draw_sample")
    left = len(kept(files="a.csv", **corpus))
    assert part.metrics["removed"] == {"where": 240, "sample": 240 - 2 * left, "dedup": left}
    assert any(
        note.startswith("Of the 480 documents of c, `where` removed 240") for note in part.notes
    )
