"""Planned token files, and the same ids from a plain loop over `tokenizers`."""

from pathlib import Path

import tokenizers
from datasets import load_from_disk
from xxhash import xxh3_64_intdigest

from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.jobs import last_built, planned, report_part

TEXTS = [text[:400] for text in prose()[:90]]
ALL = {"formats": ["datasets", "bin", "megatron"]}
START, END = 1, 2


def corpus(name, rows, column="text", **settings):
    Path(f"{name}.jsonl").write_text(as_jsonl({column: row} for row in rows))
    return {"files": [f"{name}.jsonl"], **settings}


def plan_for(corpora, tokenize=ALL, **entry):
    return planned(corpora, t={"base": "base", "corpus": "c", "tokenize": tokenize, **entry})


def written(plan):
    """The folder, once its checks have passed."""
    part = report_part(plan, "check_tokens")
    assert [check.passed for check in part.checks] in ([True] * 3, [True] * 4, [True] * 5), (
        part.checks
    )
    return last_built(plan, "write_tokens") / "tokens"


def notes(plan):
    return " ".join(report_part(plan, "check_tokens").notes)


def encoded(texts, folder="base"):
    library = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    return [[START, *library.encode(text, add_special_tokens=False).ids, END] for text in texts]


def parted(texts, holdout):
    held_out = [text for text in texts if xxh3_64_intdigest(text.encode()) < holdout * 2**64]
    return [text for text in texts if text not in held_out], held_out


def rows(folder):
    splits = load_from_disk(folder / "dataset")
    return {name: split.to_dict()["input_ids"] for name, split in splits.items()}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
