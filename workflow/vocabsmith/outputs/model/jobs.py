"""The jobs that write a model and check it."""

from pathlib import Path
from typing import Literal

from vocabsmith.checks.acceptance import accepting
from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import read_samples
from vocabsmith.jsonfiles import write_record
from vocabsmith.outputs.model import weights
from vocabsmith.outputs.model.checks import model_folder_checks
from vocabsmith.tokenizer.loading import reload_tokenizer


def write_model(
    source: Path,
    label: str,
    repository: str | None,
    id_fields: dict[str, bool],
    reset: Literal["untrained"] | list[str],
    multiple: int | None,
    unfetched: list[str],
    base: Path,
    result: Path,
    model: Path,
    report_part: Path,
) -> None:
    """Write the model in `source` again for the result. Messages call it `label`."""
    tokenizers = reload_tokenizer(base), reload_tokenizer(result)
    figures = weights.write_model(
        source, *tokenizers, model, label, repository, id_fields, unfetched, reset, multiple
    )
    write_record(report_part, ReportPart.of(figures))


def check_model(
    is_tuned: bool,
    accepted: list[str],
    id_fields: dict[str, bool],
    reset: Literal["untrained"] | list[str],
    multiple: int | None,
    source: Path,
    base: Path,
    result: Path,
    model: Path,
    untuned: Path | None,
    samples: list[Path],
    report_part: Path,
) -> None:
    """Check the saved model. A failure that is `accepted` becomes a note."""
    tokenizers, texts = (reload_tokenizer(base), reload_tokenizer(result)), read_samples(samples)
    checks = model_folder_checks(
        source,
        model,
        *tokenizers,
        texts,
        is_tuned=is_tuned,
        untuned=untuned,
        declared=id_fields,
        reset=reset,
        multiple=multiple,
    )
    write_record(report_part, accepting(ReportPart(checks), accepted))
