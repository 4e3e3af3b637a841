"""The job that rewrites one dataset and checks it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vocabsmith.checks.acceptance import accepting
from vocabsmith.checks.check import ReportPart
from vocabsmith.checks.id_origin import id_origin
from vocabsmith.jsonfiles import write_record
from vocabsmith.outputs.convert import convert
from vocabsmith.outputs.convert.checks import dataset_check, first_ids
from vocabsmith.tokenizer.id_map import under_new_names
from vocabsmith.tokenizer.loading import reload_tokenizer


def convert_dataset(
    source: Path,
    same_split: bool,
    names: list[str],
    base: Path,
    result: Path,
    earlier: list[Path],
    dataset: Path,
    report_part: Path,
    id_fields: dict[str, bool] | None = None,
    accept: Sequence[str] = (),
) -> None:
    """Rewrite `source` to the result's ids. `earlier` are the base's own bases, by `names`."""
    edited = reload_tokenizer(result)
    tokenizers = under_new_names(reload_tokenizer(base), edited), edited
    figures = convert.convert_dataset(
        source, *tokenizers, dataset, same_split=same_split, declared=id_fields
    )
    check = dataset_check(source, dataset, *tokenizers, id_fields)
    check = replace(check, detail=f"{source}: {check.detail}")
    line, reader = dict(zip(names, earlier, strict=True)), tokenizers[0]
    origin = id_origin(str(source), first_ids(source, reader, id_fields or {}), reader, line)
    origin = accepting(origin, accept)
    figures["notes"][:0] = origin.notes
    write_record(report_part, ReportPart.of(figures, *origin.checks, check))
