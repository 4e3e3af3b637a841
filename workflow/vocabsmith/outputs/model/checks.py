"""All the checks of a written model, which show that it is its base but for the vocabulary."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vocabsmith.checks.auto_tokenizer import leading_texts, reload_check
from vocabsmith.checks.check import AWKWARD_TEXTS, Check
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.id_fields import Declared
from vocabsmith.outputs.model.id_checks import model_id_check
from vocabsmith.outputs.model.logit_checks import logits_check
from vocabsmith.outputs.model.new_ids import new_ids_check
from vocabsmith.outputs.model.resetting import Reset
from vocabsmith.outputs.model.role_checks import inputs_check, role_check
from vocabsmith.outputs.model.row_checks import (
    new_rows_check,
    reset_check,
    spare_rows_check,
    tuned_model_check,
)
from vocabsmith.outputs.model.side_checks import side_checks
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_RELOADED_CHARACTERS = 100_000


def model_folder_checks(
    source: Path,
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    held_out: Sequence[str],
    *,
    is_tuned: bool = False,
    untuned: Path | None = None,
    declared: Declared | None = None,
    reset: Reset = (),
    multiple: int | None = None,
) -> list[Check]:
    """Run every check on the saved `model`, against the base's in `source`.

    `untuned` is the model before all of it was tuned. Only that one still computes as the base
    does.
    """
    texts = [*leading_texts(held_out, _RELOADED_CHARACTERS), *AWKWARD_TEXTS]
    encoder = Encoder.from_file(model / "tokenizer.json")
    exact, has_tuned_rows = untuned or model, is_tuned and not untuned
    logits = logits_check(source, exact, base, result, texts)
    if untuned and logits.passed is not None:
        logits = replace(logits, detail=f"This is the model before it was tuned. {logits.detail}")
    checks = [
        reload_check(model, result, encoder, texts, "reload_beside_model"),
        model_id_check(source, model, base, result, declared),
        role_check(source, model, base, result),
        inputs_check(source, base, result),
        new_rows_check(source, exact, base, result, is_tuned=has_tuned_rows),
        *_row_settings_checks(source, model, base, result, reset, multiple),
        logits,
        tuned_model_check(untuned, model) if untuned else None,
        *side_checks(source, model, base, result, texts, exact, declared),
    ]
    return [check for check in checks if check]


def _row_settings_checks(
    source: Path,
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    reset: Reset,
    multiple: int | None,
) -> list[Check | None]:
    try:
        return [
            reset_check(source, model, base, result, reset),
            spare_rows_check(source, model, base, result, multiple) if multiple else None,
            new_ids_check(source, model, base, result),
        ]
    except VocabsmithError as error:
        return [Check.failure("new_tokens", 1, str(error))]
