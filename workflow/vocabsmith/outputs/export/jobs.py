"""The job that writes the tokenizer alone for a runtime, and checks it there."""

from pathlib import Path

from vocabsmith.corpus.sample import read_samples
from vocabsmith.errors import about
from vocabsmith.jsonfiles import write_record
from vocabsmith.outputs.export.checks import RuntimeFile, export_check
from vocabsmith.outputs.export.runtime import FileRuntime, runtime_of
from vocabsmith.tokenizer.loading import reload_tokenizer


def export_tokenizer(
    setting: str,
    program: list[int] | None,
    limit: float,
    ancestor: Path | None,
    result: Path,
    samples: list[Path],
    export: Path,
    report_part: Path,
) -> None:
    runtime = runtime_of(setting)
    assert isinstance(runtime, FileRuntime)
    tokenizer, older = reload_tokenizer(result), reload_tokenizer(ancestor) if ancestor else None
    with about(f"export.{setting}"):
        runtime.refuse_inexact(tokenizer, older)
    export.mkdir()
    written = RuntimeFile.write(tokenizer, runtime, export)
    part = export_check(written, older, read_samples(samples), limit)
    part.checks.extend(runtime.checks(written.file, tokenizer))
    part.metrics["files"] = runtime.files
    write_record(report_part, part)
