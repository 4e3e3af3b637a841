"""The kinds of corpus and what follows a tokenizer, in one real run."""

from dataclasses import replace
from itertools import chain

import datasets
import numpy as np
import pytest
from transformers import AutoTokenizer

from helpers.corpus_files import as_jsonl, as_parquet
from helpers.editing import ids_of
from helpers.families import prose, small_tokenizer
from helpers.runs import Project
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

pytestmark = pytest.mark.slow

BASE = small_tokenizer("llama2")
TEXTS = [*prose()[:40], "one <s> inside"]
STORED = ids_of(BASE, TEXTS, template=True)
TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}"
SWAP = [{"subset": {"size": 700}}, {"extend": {"add": 50, "words": ["zebra"]}}, "reorder"]
CONFIG = {
    "corpora": {
        "text": {
            "files": ["text.jsonl"],
            "holdout": 0,
            "skip_malformed": True,
            "control_tokens": "tokens",
        },
        "chat": {"files": ["chat.jsonl"]},
        "ids": {"files": ["ids.parquet"], "holdout": 0},
        "up": {"files": ["up.txt"]},
        "down": {"files": ["down.txt"]},
        "both": {"mix": {"up": 3, "down": 1}},
    },
    "tokenizers": {
        "swapped": {
            "base": "base",
            "corpus": "text",
            "steps": SWAP,
            "convert": {"a": "ids.parquet"},
        },
        "chat": {"base": "base", "corpus": "chat", "steps": []},
        "ids": {"base": "base", "corpus": "ids", "steps": ["reorder"]},
        "mixed": {"corpus": "both", "steps": [{"vocab": {"file": "list.txt"}}, "reorder"]},
    },
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("corpora"))
    base = replace(BASE, config={**BASE.config, "chat_template": TEMPLATE})
    save_tokenizer(base, project.folder / "base")
    project.write("text.jsonl", as_jsonl([{"text": text} for text in TEXTS]) + "{broken\n")
    project.write("chat.jsonl", as_jsonl([{"messages": [{"role": "user", "content": "Hello"}]}]))
    project.write("ids.parquet", as_parquet({"input_ids": STORED}))
    project.write("up.txt", "up up\n")
    project.write("down.txt", "down down down sideways\n" * 10)
    project.write("list.txt", "down\nup\nleft\n")
    project.run(CONFIG)
    return project


def result_of(project, name):
    return load_tokenizer(project.results / name / "tokenizer")


def counts_of(rows, tokenizer):
    return np.bincount([*chain(*rows)], minlength=len(tokenizer)).tolist()


def test_frequencies_are_those_of_the_result_on_the_training_text(project):
    result, table = result_of(project, "swapped"), project.table("swapped", "frequencies")
    assert table["token"] == list(result.tokens) and table["id"] == list(range(len(result)))
    assert table["count"] == counts_of(ids_of(result, TEXTS), result)
    assert table["count"] == sorted(table["count"], reverse=True)


def test_the_id_map_finds_tokens_that_were_dropped_and_learnt_again(project):
    result, reasons = result_of(project, "swapped"), project.table("swapped", "reasons")["reason"]
    mapped = project.table("swapped", "id_map")["base_id"]
    assert mapped == [BASE.ids.get(token) for token in result.tokens] and None in mapped
    assert any(
        why == "learnt" and old is not None for why, old in zip(reasons, mapped, strict=True)
    )


def test_skipped_rows_and_the_way_of_counting_are_recorded(project):
    assert project.json("swapped")["metrics"]["samples"]["text"]["skipped_rows"] == 1
    assert project.json("swapped", "manifest.json")["counting"] == {"method": "fast (seams)"}


def test_a_converted_dataset_is_the_text_in_the_new_ids(project):
    converted = datasets.load_from_disk(project.results / "swapped/datasets/a")["input_ids"]
    tokenizer = AutoTokenizer.from_pretrained(project.results / "swapped/tokenizer")
    assert list(converted)[:40] == tokenizer(TEXTS[:40])["input_ids"]


def test_messages_go_through_the_template_and_a_tiny_corpus_says_so(project):
    expected = counts_of(ids_of(BASE, ["<s>user: Hello</s>"]), BASE)
    assert project.table("chat", "frequencies")["count"] == expected
    assert "too small for a held-out part" in " ".join(project.json("chat")["notes"])


def test_stored_ids_are_counted_as_they_stand(project):
    expected, table = counts_of(STORED, BASE), project.table("ids", "frequencies")
    assert table["count"] == [expected[BASE.ids[token]] for token in table["token"]]


def test_a_mix_weights_the_counts_and_reports_each_corpus(project):
    table, metrics = project.table("mixed", "frequencies"), project.json("mixed")["metrics"]
    assert list(zip(table["token"], table["count"], strict=True))[:3] == [
        ("up", 120),
        ("down", 30),
        ("[UNK]", 10),
    ]
    assert [part["result"]["unknown_rate"] for part in metrics["corpora"].values()] == [0, 0.25]
    assert metrics["list_coverage"]["uncovered"] == [["sideways", 10]]
    assert metrics["list_coverage"]["unused"] == ["left"]
