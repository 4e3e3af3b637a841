"""The job of `export.onnx`. `ExportPlan.add_job` explains its inputs."""

import glob
import re
from dataclasses import replace
from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import read_samples
from vocabsmith.errors import about
from vocabsmith.jsonfiles import write_record
from vocabsmith.model.configs import Configs, renumbered
from vocabsmith.outputs.export.onnx.checks import onnx_check
from vocabsmith.outputs.export.onnx.editing import edit, require_base
from vocabsmith.outputs.export.onnx.runtime import TransformersJs
from vocabsmith.outputs.export.source_model import ResultModel, file_sizes
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import reload_tokenizer

# transformers.js picks a file by its ending.
_KNOWN_NAME = re.compile(r"model(_(fp16|quantized|int8|uint8|q4|q4f16|bnb4))?\.onnx")


def export_onnx(
    id_fields: dict[str, bool],
    source: Path,
    file: str,
    label: str,
    first: Path,
    original: Path,
    ancestor: Path | None,
    result: Path,
    model: Path | None,
    samples: list[Path],
    export: Path,
    report_part: Path,
) -> None:
    """Write a folder for transformers.js, and check it. `original` has the configs of `first`."""
    base, tokenizer, path = reload_tokenizer(first), reload_tokenizer(result), source / file
    folder, older = export / "onnx", reload_tokenizer(ancestor) if ancestor else None
    target = folder / "onnx" / (path.name if _KNOWN_NAME.fullmatch(path.name) else "model.onnx")
    with about("export.onnx"):
        TransformersJs().refuse_inexact(tokenizer, older, base)
        require_base(path, base, original, label)
        configs = Configs.read(original, "the base", id_fields)
        own = ResultModel(model) if model else None
        plan = edit(path, base, tokenizer, configs.rows("the base"), own, target, label)
        edited, notes = renumbered(configs, base, tokenizer, plan.rows, "the base")
    save_tokenizer(replace(tokenizer, renamings=()), folder)
    edited.write(folder)
    check = onnx_check(folder, target, path, plan.known, tokenizer, read_samples(samples))
    figures = file_sizes(*(one.parent.glob(f"{glob.escape(one.name)}*") for one in (path, target)))
    figures |= {"new_rows": len(plan.pieces), "files": [f"onnx/onnx/{target.name}"], "notes": notes}
    write_record(report_part, ReportPart.of(figures, check))
