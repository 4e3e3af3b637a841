"""Entries that export a tokenizer, and files of other runtimes as bases, in this process."""

import shutil
from importlib import import_module
from pathlib import Path

import pytest
from tokenizers import Tokenizer

import vocabsmith
from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.jobs import built, failures, last_built, planned, report_part
from vocabsmith import features
from vocabsmith.checks.check import ReportPart
from vocabsmith.jsonfiles import read_record
from vocabsmith.outputs.export.runtime import runtime_of
from vocabsmith.tokenizer.loading import load_tokenizer

CORPORA = {"c": {"files": "c.jsonl", "holdout": 0.2}}
CUT = [{"subset": {"size": 500}}, "reorder"]
SUBSET = CUT[:1]
TEXTS = [*prose()[170:175], " two  spaces\n", "мир 🙂 你好 12345", ""]
TAKES_SOURCE = next(name for name in features.RUNTIMES if runtime_of(name).model_runs_in)
"""The setting of some export that edits a `source`."""


def cases_of(setting):
    """A runtime's `cases.py`: `need()` skips a test without it, and `TAKEN` names the results of
    `result_kinds` that it can run."""
    return import_module(f"outputs.export.{setting}.cases")


def write_corpus(folder):
    (folder / "c.jsonl").write_text(
        as_jsonl({"text": text[:400].strip()} for text in prose()[100:160])
    )


def exported(base, steps, export, **entry):
    """What the last entry's export jobs report, and the folder that they write, made afresh."""
    earlier = entry.pop("earlier", {})
    entry = {"corpus": "c", "steps": steps, "export": export, **entry}
    plan = planned(CORPORA, **earlier, t=entry | ({"base": base} if base else {}))
    jobs = [job for job in plan.jobs.values() if job.function.startswith("outputs.export.")]
    whole, folder = ReportPart(), None
    for job in jobs:
        shutil.rmtree(plan.results.root / job.folder, ignore_errors=True)
        made = built(plan, job)
        part = read_record(made / "report_part.json", ReportPart)
        whole = ReportPart(
            whole.checks + part.checks, whole.notes + part.notes, whole.metrics | part.metrics
        )
        folder = made / "export" if (made / "export").exists() else folder
    return whole, folder


def export_on(texts, export, **entry):
    """What the export's job reports, for a corpus of these texts."""
    Path("own.jsonl").write_text(as_jsonl(texts))
    plan = planned({"c": {"files": "own.jsonl"}}, t={"corpus": "c", "export": export, **entry})
    return report_part(plan, "export_tokenizer")


def result_of(base, steps, rule):
    plan = planned(CORPORA, t={"base": base, "corpus": "c", "steps": steps})
    return load_tokenizer(last_built(plan, rule) / "tokenizer")


def assert_refused(base, steps, setting, message):
    entry = {"corpus": "c", "steps": steps, "export": {setting: True}}
    with pytest.raises(vocabsmith.VocabsmithError, match=f"t.export.{setting}: .*{message}"):
        planned(CORPORA, t=entry | ({"base": base} if base else {}))


def damage_exports(monkeypatch, setting, damage):
    """Call `damage` on each file that a runtime writes, the base's too, before it is checked."""
    runtime = type(runtime_of(setting))
    write = runtime.write

    def damaging(self, tokenizer, folder):
        write(self, tokenizer, folder)
        damage(folder / self.files[0])

    monkeypatch.setattr(runtime, "write", damaging)


def assert_fails(part, start):
    assert any(line.startswith(start) for line in failures(part)), failures(part)


def imported(file, folder, checks=None, **options):
    """As `tokenizers` loads it, once its checks have passed."""
    checks = vocabsmith.load(file, **options).save(folder, held_out=TEXTS, checks=checks)
    assert {check.name: check.passed for check in checks}["import"] is True
    return Tokenizer.from_file(f"{folder}/tokenizer.json")


def encoded(tokenizer, texts):
    return [one.ids for one in tokenizer.encode_batch(texts, add_special_tokens=False)]
