"""Bugs are put into the product's source, one at a time. Each must fail a named check."""
# ruff: noqa: E501

import re
import shutil
from pathlib import Path

import pytest

import vocabsmith
from helpers.bugs import put_in
from helpers.corpus_files import as_jsonl
from helpers.families import prose, small_tokenizer
from helpers.runs import CHECKOUT, Project
from vocabsmith.tokenizer.files import save_tokenizer

TEXTS = prose()[:20]
JOBS = {
    "reorder": lambda base: base.reorder(TEXTS, pin={"a": 7}),
    "subset": lambda base: base.subset(TEXTS, size=400, keep_tokens="Ð¼Ð¸ÑĢ", drop_tokens="Ġthe"),
    "min_count": lambda base: base.subset(TEXTS, min_count=40),
    "coverage": lambda base: base.subset(TEXTS, coverage=0.7),
    "max_growth": lambda base: base.subset(TEXTS, max_growth=0.05),
    "scripts": lambda base: base.subset(scripts="Latin"),
    "extend": lambda base: base.extend(TEXTS, add=100),
    "superwords": lambda _: vocabsmith.train(
        TEXTS, size=700, superwords=0.3, split="gpt4", max_token_length=6
    ),
    "train": lambda _: vocabsmith.train(
        TEXTS,
        size=400,
        split="gpt4",
        split_digits=True,
        lowercase=True,
        normalize="nfkc",
        max_token_length=4,
        roles={"eos": "<|end|>"},
        template="bos_eos",
    ),
}
ORDER, PINS = "key=lambda token_id: -frequencies[token_id]", "for i in order], pins)"
# Name: the job, the module, its text and what that becomes, and how the failure begins.
BUGS = {
    "reorder reversed": ("reorder", "reorder", ORDER, ORDER.replace("-", ""), "request_met: by"),
    "reorder skipped": ("reorder", "reorder", ORDER, "key=int", "request_met: by"),
    "pin ignored": ("reorder", "reorder", PINS, "for i in order], {})", "request_met: pin"),
    "wrong size": ("subset", "subset.edit", "settings.size, \"size\"", "settings.size + 1, \"size\"", "request_met: size"),
    "keep_tokens ignored": ("subset", "subset.protection", "settings.keep_tokens,", "[],", "request_met: keep_tokens"),
    "drop_tokens ignored": ("subset", "subset.edit", "banned_tokens(tokenizer, settings, tree)", "set()", "request_met: drop_tokens"),
    "chosen at random": ("subset", "subset.edit", 'and settings.by == "random"', "", "request_met: by"),
    "one byte lost": ("subset", "subset.edit", "if token in kept]", 'if token in kept and token != "Õ"]', "byte_alphabet"),
    "min_count off": ("min_count", "subset.edit", "n >= least", "n >= least * 2", "request_met: min_count"),
    "coverage short": ("coverage", "subset.edit", "coverage * total", "coverage * total * 0.9", "request_met: coverage"),
    "coverage ignored": ("coverage", "subset.edit", "settings.coverage * total", "total * 2", "request_met: coverage"),
    "budget overspent": ("max_growth", "subset.growth", "<= limit:", "<= limit * 2:", "request_met: max_growth"),
    "budget unspent": ("max_growth", "subset.growth", "<= limit:", "<= limit / 9:", "request_met: max_growth"),
    "scripts ignored": ("scripts", "subset.edit", "settings.scripts, tree", "[], tree", "request_met: scripts"),
    "1 token for 100": ("extend", "extend.edit", "missing, add)", "missing, 1)", "request_met: add"),
    "trained too small": ("train", "train.edit", "[:room]", "[: room // 2]", "request_met: size"),
    "too few superwords": ("superwords", "train.edit", "- settings.superword_count(size)", "- settings.superword_count(size) // 2", "request_met: superwords"),
    "too many superwords": ("superwords", "train.edit", "- settings.superword_count(size)", "- settings.superword_count(size) - 9", "request_met: superwords"),
    "superwords cut apart": ("superwords", "train.edit", "cutting_phrases(trained.pre_tokenizer)", "trained.pre_tokenizer", "request_met: superwords"),
    "superwords ranked first": ("superwords", "train.edit", "additions + superwords", "superwords + additions", "request_met: superwords"),
    "long superwords": ("superwords", "train.superwords", "longest=longest", "longest=None", "request_met: max_token_length"),
    "superwords of another split": ("superwords", "train.pipeline", 'settings.split or "qwen35"', '"gpt2"', "request_met: split "),
    "long tokens learnt": ("train", "train.learn", "longest=longest", "longest=None", "request_met: max_token_length"),
    "split ignored": ("train", "train.pipeline", 'settings.split or "qwen35"', '"gpt2"', "request_met: split "),
    "digits not split": ("train", "train.pipeline", "if settings.split_digits", "if False", "request_met: split_digits"),
    "case kept": ("train", "train.pipeline", "if settings.lowercase", "if False", "request_met: lowercase"),
    "wrong normal form": ("train", "train.pipeline", "settings.normalize.upper()", '"NFC"', "request_met: normalize"),
    "roles ignored": ("train", "train.blank", "settings.roles,", "{},", "request_met: roles"),
    "template ignored": ("train", "train.blank", "settings.template or", "None or", "request_met: template"),
}  # fmt: skip


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    save_tokenizer(small_tokenizer("byte-level"), folder := tmp_path_factory.mktemp("base"))
    return folder


@pytest.mark.parametrize("job", JOBS)
def test_without_a_bug_the_request_is_met(base, job, tmp_path):
    checks = JOBS[job](vocabsmith.load(base)).save(tmp_path / "result")
    assert {"request_met", "byte_alphabet"} <= {check.name for check in checks if check.passed}


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_in_a_step(base, bug, monkeypatch, tmp_path):
    job, module, old, new, failure = BUGS[bug]
    put_in(monkeypatch, f"steps.{module}", old, new)
    with pytest.raises(vocabsmith.VocabsmithError, match=f"a check failed.*{failure}"):
        JOBS[job](vocabsmith.load(base)).save(tmp_path / "result")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("pipeline/jobs/counting.py", 'counter.add(batch["text"],', 'counter.add(batch["text"][:20],', "(Text was skipped|The table counts)"),
        ("steps/reorder.py", "frequencies=permuted", "frequencies=counts.frequencies", "The table counts"),
    ],
    ids=["most text skipped", "frequencies not permuted"],
)  # fmt: skip
def test_a_bug_in_the_counts(base, file, old, new, words, tmp_path):
    project = Project(tmp_path)
    package = Path(shutil.copytree(CHECKOUT / "workflow/vocabsmith", tmp_path / "code/vocabsmith"))
    source = (package / file).read_text()
    assert old in source
    (package / file).write_text(source.replace(old, new))
    project.environment["PYTHONPATH"] = str(package.parent)
    project.write("text.jsonl", as_jsonl([{"text": text} for text in prose()]))
    entry = {"base": str(base), "corpus": "text", "steps": ["reorder"]}
    config = {"corpora": {"text": {"files": "text.jsonl"}}, "tokenizers": {"ranked": entry}}
    assert re.search(f"frequencies: {words}", project.run(config, succeeds=False))
