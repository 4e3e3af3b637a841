"""The jobs that edit and check a whole GGUF model. `ExportPlan.add_job` explains their inputs."""

from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import read_samples
from vocabsmith.errors import about
from vocabsmith.jsonfiles import write_record
from vocabsmith.outputs.export.checks import RuntimeFile, export_check
from vocabsmith.outputs.export.gguf.checks import field_check, load_check, row_check
from vocabsmith.outputs.export.gguf.editing import edit, require_same_layers
from vocabsmith.outputs.export.gguf.gguf_file import Gguf
from vocabsmith.outputs.export.gguf.runtime import LlamaCpp
from vocabsmith.outputs.export.source_model import ResultModel, file_sizes
from vocabsmith.tokenizer.id_map import adoption
from vocabsmith.tokenizer.loading import reload_tokenizer

_MODEL = "model.gguf"


def write_gguf(
    source: Path,
    file: str,
    label: str,
    first: Path,
    ancestor: Path | None,
    result: Path,
    model: Path | None,
    untuned: Path | None,
    export: Path,
    report_part: Path,
) -> None:
    """Write the source with the result's vocabulary. `untuned` is `model` before `calibrate`."""
    base, tokenizer = reload_tokenizer(first), reload_tokenizer(result)
    older = base if ancestor == first else reload_tokenizer(ancestor) if ancestor else None
    export.mkdir()
    with about("export.gguf"):
        LlamaCpp().refuse_inexact(tokenizer, older, base)
        if model and untuned:
            require_same_layers(untuned, model)
        own, read = ResultModel(model) if model else None, Gguf.read(source / file, label)
        figures = edit(read, base, tokenizer, own, export / _MODEL, label)
    sizes = file_sizes([source / file], [export / _MODEL])
    write_record(report_part, ReportPart.of(figures | sizes | {"files": [_MODEL]}))


def check_gguf(
    program: list[int] | None,
    limit: float,
    source: Path,
    file: str,
    label: str,
    first: Path,
    ancestor: Path | None,
    result: Path,
    model: Path | None,
    written: Path,
    samples: list[Path],
    report_part: Path,
) -> None:
    base, tokenizer = reload_tokenizer(first), reload_tokenizer(result)
    edited, texts = RuntimeFile(tokenizer, LlamaCpp(), written / _MODEL), read_samples(samples)
    if adoption(base, tokenizer):
        part = export_check(edited, reload_tokenizer(ancestor) if ancestor else None, texts, limit)
    else:
        part = export_check(edited, base, texts, limit, source / file)
    files = Gguf.read(edited.file, "the export"), Gguf.read(source / file, label)
    part.checks.append(field_check(*files, base, tokenizer))
    part.checks.append(row_check(*files, base, tokenizer, ResultModel(model) if model else None))
    part.checks.append(load_check(edited.file, source / file))
    write_record(report_part, part)
