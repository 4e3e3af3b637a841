"""What a user should know before shipping reaches the console and the report, in one real run."""

from dataclasses import replace

import pytest
from xxhash import xxh3_64_intdigest

from helpers.corpus_files import as_jsonl, as_parquet
from helpers.editing import ids_of
from helpers.families import prose, small_tokenizer
from helpers.runs import Project
from vocabsmith.tokenizer.files import save_tokenizer

ROOT, TEXTS = small_tokenizer("byte-level"), prose()[:20]
CONFIG = {
    "corpora": {
        "shelf": {"files": "shelf", "document": "file"},
        "ids": {"files": "ids.jsonl", "holdout": 0},
    },
    "tokenizers": {
        "parent": {"base": "./root", "corpus": "shelf", "steps": ["reorder"]},
        "child": {"base": "parent", "corpus": "ids", "convert": {"old": "ids.parquet"}},
        "faulty": {"base": "./no decoder"},
    },
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project, rows = Project(tmp_path_factory.mktemp("warnings")), ids_of(ROOT, TEXTS)
    save_tokenizer(ROOT, project.folder / "root")
    save_tokenizer(replace(ROOT, decoder=None), project.folder / "no decoder")
    editions = (f"Edition {number}. {' '.join(TEXTS)}" for number in range(1000))
    book = next(text for text in editions if xxh3_64_intdigest(text.encode()) < 0.05 * 2**64)
    project.write("shelf/book.txt", book)
    for number in range(24):
        project.write(f"shelf/{number}.txt", f"Note {number}. {' '.join(TEXTS[:2])}")
    project.write("ids.jsonl", as_jsonl([{"input_ids": row} for row in rows]))
    project.write("ids.parquet", as_parquet({"input_ids": rows}))
    return project, project.run(CONFIG, succeeds=False)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("parent", "The holdout took"),
        ("parent", "Cut them up"),
        ("faulty", "It has no decoder"),
        ("faulty", "vocabsmith inspect --fix"),
    ],
)
def test_a_note_is_on_the_console_and_above_the_code_that_loads_it(run, name, words):
    project, console = run
    assert project.json(name)["passed"] and words in console
    page = (project.results / name / "report.html").read_text()
    assert page.index(words) < page.index("How do I load it?")


def test_the_roots_ids_are_neither_counted_nor_converted_as_the_parents(run):
    project, console = run
    failed = [check for check in project.json("child")["checks"] if check["passed"] is False]
    assert [check["name"] for check in failed] == ["ids_match_base"] * 2
    for label in ("corpora.ids", "ids.parquet"):
        assert f"{label} holds the ids of ./root" in console
    assert not (project.results / "child/datasets").exists()
