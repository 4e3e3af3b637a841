"""Tables of pairs, however they were saved."""

import csv
import gzip
import io
import json

import pandas as pd
import pytest

from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.evaluation.pairs.table import Pairs, read_pairs

ROWS = [
    ('She said "no", twice.', "Ela disse que não; duas vezes.", 4.5),
    ("NA", "007 is a number.", 0.0),
    ("A line\nand another.", "It's 一个人.", 2.25),
]
NAMES = ["sentence1", "sentence2", "score"]
CLEAN = Pairs(*map(list, zip(*ROWS, strict=True)))
FRAME = pd.DataFrame(ROWS, columns=NAMES)


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


SAVED = {
    "bare.csv": delimited(ROWS),
    "header.csv": delimited([NAMES, *ROWS, []]),
    "packed.csv.gz": gzip.compress(delimited(ROWS).encode()),
    "excel.csv": "\ufeffsep=;\r\n"
    + delimited([(a, b, str(n).replace(".", ",")) for a, b, n in ROWS], delimiter=";"),
    "unicode.txt": delimited([NAMES, *ROWS], delimiter="\t").encode("utf-16"),
    "score-first.tsv": delimited([(n, a, b) for a, b, n in ROWS], delimiter="\t"),
    "pandas.csv": FRAME.to_csv(),
    "rows.jsonl": FRAME.assign(id=[7, 8, 9]).to_json(orient="records", lines=True),
    "rows.json": json.dumps(FRAME.to_dict("records")),
    "rows.parquet": FRAME.to_parquet(),
}


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_pairs(folder / name)


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_pairs(tmp_path, name):
    assert read(tmp_path, name, SAVED[name]) == CLEAN


@pytest.mark.parametrize("header", [[], [["question", "answer"]], [["Frage", "Antwort"]]], ids=str)
def test_two_columns_are_queries_and_answers(tmp_path, header):
    content = delimited([*header, *(row[:2] for row in ROWS)])
    assert read(tmp_path, "pairs.csv", content) == Pairs(CLEAN.firsts, CLEAN.seconds, None)


def test_the_index_that_pandas_writes_is_not_taken_for_scores(tmp_path):
    assert read(tmp_path, "pairs.csv", FRAME[NAMES[:2]].to_csv()).scores is None


@pytest.mark.parametrize(("name", "step"), [("qid", 7), ("pairID", 7), ("No.", 7), ("Zeile", 1)])
def test_a_column_of_ids_is_not_taken_for_scores(tmp_path, name, step):
    rows = [(name, "query", "answer"), *((n * step, f"Q {n}?", f"A {n}.") for n in range(12))]
    assert read(tmp_path, "pairs.csv", delimited(rows)).scores is None


def test_the_query_comes_first_however_the_keys_are_sorted(tmp_path):
    rows = [{"answer": second, "query": first} for first, second, _ in ROWS]
    assert read(tmp_path, "pairs.json", json.dumps(rows)).firsts == CLEAN.firsts


def test_a_tab_separated_file_need_not_be_quoted(tmp_path):
    pairs = read(tmp_path, "pairs.tsv", '"Hi," he said.\tA b.\nC, d.\tE.\n"F\tG.\n')
    assert pairs.firsts == ['"Hi," he said.', "C, d.", '"F']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has 0 pairs"),
        ("A.\nB.\nC.\n", "only one column"),
        ("A.,B.,1\nC, too.,D.,2\nE.,F.,3\n", "line 2 has 4 cells, not 3"),
        ("A.,B.,1\nC.,D.,high\nE.,F.,3\n", "line 2 has the score 'high'"),
        ("A.,B.,n/a\nC.,D.,2\nE.,F.,3\n", "line 1 has the score 'n/a'"),
        ("A.,B.,1\nC.,,2\nE.,F.,3\n", "line 2 lacks a text"),
        ("A.,B.,X.\nC.,D.,Y.\nE.,F.,Z.\n", "3 columns of text"),
        ("A.,B.,1\nC.,D.,1\nE.,F.,1\n", "the same score"),
        ("A é.,B.\nC.,D.\nE.,F.\n".encode("cp1252"), "line 1 has bytes that are not UTF-8"),
    ],
    ids=range(9),
)
def test_a_malformed_table_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(VocabsmithError, match=f"pairs.csv.*{message}"):
        read(tmp_path, "pairs.csv", content)
