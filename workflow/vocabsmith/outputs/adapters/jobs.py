"""The jobs that write an adapter and check it."""

import shutil
from pathlib import Path

from vocabsmith.checks.check import AWKWARD_TEXTS, ReportPart
from vocabsmith.corpus.sample import read_samples
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, write_record
from vocabsmith.model.files import is_licence, names_in
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.rows import RowPlan
from vocabsmith.model.spare_tokens import blank_rows
from vocabsmith.outputs.adapters.adapter import Adapter
from vocabsmith.outputs.adapters.checks import adapter_check
from vocabsmith.outputs.adapters.origin import require_same_tokens
from vocabsmith.outputs.adapters.rewriting import chosen_ids, rewrite_adapter
from vocabsmith.outputs.model.resetting import blank_in
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer


def write_adapter(
    label: str,
    model_name: str,
    is_tuned: bool,
    original: Path,
    source: Path,
    model: Path,
    base: Path,
    result: Path,
    adapter: Path,
    report_part: Path,
) -> None:
    """Write the `original` adapter of the model in `source` again for `model`."""
    before, after = reload_tokenizer(base), reload_tokenizer(result)
    opened = open_adapter(original, label, ModelFolder(source).configs.model, before, is_tuned)
    plan = RowPlan.as_saved(source, model, before, after)
    if own := _trained_spare_rows(
        opened, label, blank_in(ModelFolder(source), sorted(plan.reset)), before
    ):
        plan = RowPlan.of(before, after, plan.base_rows, label, plan.reset - own, plan.rows)
    notes = rewrite_adapter(opened, label, before, after, plan, model_name, adapter)
    for name in (name for name in names_in(original) if is_licence(name) and "/" not in name):
        shutil.copyfile(original / name, adapter / name)
    facts = {"kind": opened.config["peft_type"], "tables": len(opened.tables)}
    write_record(report_part, ReportPart(notes=notes, metrics=facts))


def _trained_spare_rows(
    adapter: Adapter, label: str, blank: list[int], base: Tokenizer
) -> set[int]:
    """Return those of the base's `blank` rows that the adapter has trained, and so has to keep."""
    trained = set(blank) & chosen_ids(adapter.config)
    for name, table in adapter.tables.items() if blank else ():
        if table.is_input and "lora_" not in name:
            trained |= set(blank) - set(blank_rows(table.read().__getitem__, table.rows, blank))
        elif table.is_input and (changed := [row for row in blank if table.read()[row].any()]):
            raise VocabsmithError(
                f"{label} has trained {base.readable_at(changed[0])!r} as a change to the base's "
                "row, and the result starts that row afresh. Merge the adapter into the base "
                "(merge_and_unload), and edit that model."
            )
    return trained


def open_adapter(
    folder: Path, label: str, model_config: Json, base: Tokenizer, is_tuned: bool
) -> Adapter:
    """Open an adapter, and refuse all that its files show to be wrong. Planning calls this too."""
    adapter = Adapter.open(folder, label, model_config)
    require_same_tokens(folder, label, base)
    if is_tuned and adapter.has_whole_tables:
        raise VocabsmithError(
            f"{label} has its own copy of the model's tables, which would hide the tuned rows. "
            "Remove the adapter, or do not tune the model."
        )
    return adapter


def check_adapter(
    name: str,
    original: Path,
    source: Path,
    adapter: Path,
    model: Path,
    base: Path,
    result: Path,
    samples: list[Path],
    report_part: Path,
) -> None:
    """Check the saved adapter on the saved model, against the original on the base's."""
    tokenizers = reload_tokenizer(base), reload_tokenizer(result)
    texts = [*read_samples(samples), *AWKWARD_TEXTS]
    check = adapter_check(name, (original, adapter), (source, model), tokenizers, texts)
    write_record(report_part, ReportPart([check]))
