"""`convert`: tokenized datasets, rewritten to the new ids."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.errors import about
from vocabsmith.jsonfiles import write_record
from vocabsmith.outputs.convert.sources import dataset_files
from vocabsmith.outputs.output import Materials, Output, Planned
from vocabsmith.reading.names import user_path
from vocabsmith.steps.step import step_for


class Datasets(Output):
    def plan(self, materials: Materials) -> Planned:
        entry, planned = materials.entry, Planned(inputs={"datasets": {}})
        for name, given in entry.convert.items():
            source = materials.context.root / user_path(given)
            with about(f"tokenizers.{materials.name}.convert"):
                files = materials.context.fingerprints(dataset_files(source), given)
            same_split = all(step_for(settings).keeps_splits for settings in entry.chain)
            hashes = {str(file.path): file.sha256 for file in files}
            job = materials.context.graph.add(
                "outputs.convert.plan.convert_dataset",
                f"Converting {given}",
                {
                    "source": source,
                    "same_split": same_split,
                    "names": list(materials.earlier),
                    "id_fields": materials.origin.id_fields,
                    "accept": entry.checks.accept,
                },
                {**materials.tokenizers, "earlier": list(materials.earlier.values())},
                gigabytes=sum(file.size for file in files) / 1e9,
                user_files=files,
                is_heavy=True,
            )
            planned.published[f"datasets/{name}"] = job / "dataset"
            planned.report_parts.append((["datasets", name], job / "report_part.json"))
            planned.inputs["datasets"][name] = hashes
        return planned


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
    """`names` are those of `earlier`."""
    from vocabsmith.checks.acceptance import accepting
    from vocabsmith.checks.id_origin import id_origin
    from vocabsmith.outputs.convert import convert
    from vocabsmith.outputs.convert.checks import dataset_check, first_ids
    from vocabsmith.tokenizer.id_map import under_new_names
    from vocabsmith.tokenizer.loading import reload_tokenizer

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
