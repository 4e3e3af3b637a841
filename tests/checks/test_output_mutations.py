"""Bugs are put into `tokenize` and `shortlist`, one at a time. Each must fail a named check."""
# ruff: noqa: E501

import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers.bugs import put_in
from helpers.chats import chat_tokenizer
from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.jobs import failures, jobs_of, last_built, planned, report_part
from helpers.tiny_models import edit_json
from vocabsmith.tokenizer.files import save_tokenizer

CORPORA = {"c": {"files": "c.jsonl", "holdout": 0.2, "shard_mb": 0.01}}
ALL = ["datasets", "bin", "megatron"]
ASKED = {
    "rows": {"tokenize": {"formats": ALL}},
    "packed": {"tokenize": {"formats": ALL, "length": 64}},
    "flat": {"tokenize": {"formats": "bin"}},
    "shortlist": {"shortlist": {"size": 100}},
}
NUMBERS = "ids.astype(ID_TYPES[code]).data"
# Name: what is asked for, the module, its text and what that becomes, and how a failure begins.
BUGS = {
    "ids too wide": ("flat", "token_files.pieces", "<= 1 << 16", "<= 1 << 8", "request_met: dtype"),
    "texts that end elsewhere": ("flat", "token_files.encoding", "np.diff(ends, prepend=0)", "np.roll(np.diff(ends, prepend=0), 1)", "token_ids"),
    "another word's ids": ("flat", "token_files.encoding", "len(ids)] = ids", "len(ids)] = ids[::-1]", "token_ids"),
    "holdout trained on": ("flat", "token_files.writing", "Stream(runs, pieces", 'Stream(runs + order["validation"], pieces', "token_files"),
    "flat file cut short": ("flat", "token_files.writing", "block.data for", "block[:-1].data for", "token_files: In tokens/, train.bin has"),
    "ids past the vocabulary": ("flat", "token_files.writing", "block.data for", "(block + 9000).data for", "token_files: In tokens/, train.bin has ids that"),
    "length ignored": ("packed", "token_files.writing", "size.tokens, settings.length,", "size.tokens, None,", "request_met: length"),
    "wrong size in meta.pkl": ("flat", "token_files.writing", '"vocab_size": len(tokenizer)', '"vocab_size": 50257', "request_met: vocab_size"),
    "wrong id in meta.json": ("flat", "token_files.writing", "tokens[end], end", "tokens[end], 0", "request_met: end-of-text token"),
    "wrong count in meta.json": ("flat", "token_files.writing", "CorpusSize(name, documents, tokens)", "CorpusSize(name, documents, tokens + 1)", "token_files: In tokens/, meta.json"),
    "a packed row lost": ("packed", "token_files.dataset", "tokens // length", "tokens // length - 1", "token_files: In tokens/, dataset/train has"),
    "rows cut elsewhere": ("rows", "token_files.dataset", "np.append(0, lengths.cumsum())", "np.append(0, lengths[::-1].cumsum())", "token_files: In tokens/, the rows of"),
    "one id differs": ("rows", "token_files.megatron", NUMBERS, NUMBERS.replace("ids", "np.append(ids[:-2], [5, ids[-1]])"), "token_files: In tokens/, megatron/train does not have the same"),
    "pointers in ids": ("rows", "token_files.megatron", "lengths * ID_TYPES[code].itemsize", "lengths", "token_files: They cannot be read: megatron/train.idx does not point"),
    "a boundary short": ("rows", "token_files.megatron", "documents, documents + 1))", "documents, documents))", "token_files: They cannot be read: megatron/train.idx has a wrong"),
    "Megatron's ids too wide": ("rows", "token_files.megatron", "8 if vocabulary_size < 65_500 else 4", "4", "request_met: dtype"),
    "rarest first": ("shortlist", "drafting", "-counts[ids]", "counts[ids]", "shortlist_order"),
    "in id order": ("shortlist", "drafting", "folder / IDS, ids)", "folder / IDS, sorted(ids))", "shortlist_order"),
    "the commonest left out": ("shortlist", "drafting", "self._by_count[~is_end]", "self._by_count[~is_end][1:]", "shortlist_order"),
    "one id short": ("shortlist", "drafting", "self.order[:size]", "self.order[: size - 1]", "request_met: shortlist.size"),
    "no end of turn": ("shortlist", "drafting", ", *ends}", "}", "shortlist_turn_ends"),
    "no stop token": ("shortlist", "drafting", "{*target.stop_ids, *", "{*", "shortlist_turn_ends"),
    "d2t of ids": ("shortlist", "drafting", "targets - torch.arange(len(ids))", "targets", "shortlist_maps: In shortlist/, i + d2t"),
    "d2t by count": ("shortlist", "drafting", "torch.tensor(sorted(ids))", "torch.tensor(ids)", "shortlist_maps: In shortlist/, i + d2t"),
    "t2d of the first ids": ("shortlist", "drafting", "is_drafted[targets]", "is_drafted[: len(ids)]", "shortlist_maps: In shortlist/, t2d does not"),
    "t2d without spare rows": ("shortlist", "outputs.shortlist.plan", "target.rows", "len(tokenizer)", "shortlist_maps: In shortlist/, t2d has 702"),
    "FR-Spec's map of positions": ("shortlist", "drafting", "torch.save(ids,", "torch.save(list(range(len(ids))),", "shortlist_maps: In shortlist/, fr_spec.pt"),
}  # fmt: skip
# Name: what becomes of the documents of train.bin, and how a failure begins.
DAMAGE = {
    "another end-of-text id": (lambda rows: [[*row[:-1], 0] for row in rows], "request_met: end-of-text token"),
    "end-of-text id in front": (lambda rows: [[row[-1], *row[:-1]] for row in rows], "token_ids"),
    "another first id": (lambda rows: [[7, *row[1:]] for row in rows], "request_met: bos"),
    "a document skipped": (lambda rows: rows[1:], "token_files"),
    "a document twice": (lambda rows: [rows[0], *rows], "token_files"),
    "ids that wrap": (lambda rows: [[i % 256 for i in row] for row in rows], "token_ids"),
    "documents out of order": (lambda rows: rows[::-1], "token_ids"),
}  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    save_tokenizer(chat_tokenizer(), folder / "base")
    edit_json(folder / "base/config.json", model_type="llama", vocab_size=768, eos_token_id=3)
    (folder / "c.jsonl").write_text(as_jsonl({"text": text[:300]} for text in prose()[:60]))
    return folder


@pytest.fixture
def checked(folder, monkeypatch):
    def run(asked):
        if asked == "shortlist":
            pytest.importorskip("torch")
        plan = planned(CORPORA, t={"base": "base", "corpus": "c", **ASKED[asked]})
        for rule in ("encode_shard", "write_tokens", "check_tokens", "write_shortlist"):
            shutil.rmtree(Path("results/.store", rule), ignore_errors=True)
        return report_part(
            plan, "check_tokens" if jobs_of(plan, "check_tokens") else "write_shortlist"
        )

    monkeypatch.chdir(folder)
    return run


@pytest.mark.parametrize("asked", ASKED)
def test_without_a_bug_every_check_passes(checked, asked):
    assert {check.passed for check in checked(asked).checks} == {True}


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_in_an_output(checked, bug, monkeypatch):
    asked, module, old, new, failure = BUGS[bug]
    put_in(monkeypatch, module, old, new)
    found = failures(checked(asked))
    assert any(line.startswith(failure) for line in found), found


def failures_after(damage, asked, folder, monkeypatch):
    """The store's own checksums would notice first, so they are left out."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr("vocabsmith.pipeline.job.verified", lambda path: path)
    plan = planned(CORPORA, t={"base": "base", "corpus": "c", **ASKED[asked]})
    for rule in ("encode_shard", "write_tokens", "check_tokens"):
        shutil.rmtree(Path("results/.store", rule), ignore_errors=True)
    damage(last_built(plan, "write_tokens") / "tokens")
    return failures(report_part(plan, "check_tokens"))


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_token_file_fails_a_check(folder, name, monkeypatch):
    change, failure = DAMAGE[name]

    def damage(tokens):
        ids = np.fromfile(tokens / "train.bin", "<u2")
        rows = [row.tolist() for row in np.split(ids, np.flatnonzero(ids == 2)[:-1] + 1)]
        np.concatenate(change(rows)).astype("<u2").tofile(tokens / "train.bin")

    found = failures_after(damage, "flat", folder, monkeypatch)
    assert any(line.startswith(failure) for line in found), found


def test_a_format_that_is_missing_fails_a_check(folder, monkeypatch):
    (found,) = failures_after(lambda t: shutil.rmtree(t / "megatron"), "rows", folder, monkeypatch)
    assert found.startswith("request_met: formats")
