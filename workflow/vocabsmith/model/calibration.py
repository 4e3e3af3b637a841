"""Tuning a model's new rows on its corpus, and keeping the outcome only if it is better."""

import math
import shutil
from collections.abc import Iterable
from pathlib import Path

from vocabsmith.config.entry import Calibrate
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.config_ids import refuse_uncalibratable
from vocabsmith.model.files import CONFIG
from vocabsmith.model.loading import load_model, require_torch
from vocabsmith.model.pieces import new_token_pieces
from vocabsmith.model.scoring import bits_per_byte, excerpts_of
from vocabsmith.model.tuned_folder import write_tuned
from vocabsmith.model.weights import model_sizes
from vocabsmith.tokenizer.tokenizer import Tokenizer

_JUDGED_EXCERPTS = 32


def calibrate(
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    settings: Calibrate,
    train_texts: Iterable[str],
    held_out: list[str],
    target: Path,
    source: Path,
) -> Json:
    """Write `model` to `target`, with its new rows tuned if that scores better on `held_out`.

    `source` is the base model. If the rows are kept, the facts give `parameters` and
    `file_bytes` anew, as `write_model` does.
    """
    require_torch("calibrate")
    refuse_uncalibratable(read_json(source / CONFIG), "the base")
    from vocabsmith.model.tuning.rows import tune_rows

    def unchanged(reason: str, facts: Json) -> Json:
        shutil.copytree(model, target, dirs_exist_ok=True)
        note = f"Calibration left the model as it was: {reason}."
        return {"tokens": 0, **facts, "kept": False, "untied": False, "notes": [note]}

    pieces = {i: found for i, found in new_token_pieces(base, result).items() if found}
    if not pieces:
        return unchanged("it has no new rows to tune", {})
    if not (excerpts := excerpts_of(held_out, _JUDGED_EXCERPTS)):
        return unchanged("there is no held-out text to judge it on; give the corpus a holdout", {})
    if (tuned := tune_rows(source, base, result, pieces, train_texts, settings.tokens)) is None:
        return unchanged("there is no training text", {})
    write_tuned(model, tuned, target)
    before, after = (
        bits_per_byte(load_model(folder, like=source), result, excerpts)
        for folder in (model, target)
    )
    facts = {
        "tokens": tuned.tokens,
        "excerpts": len(excerpts),
        "bits_per_byte": {"before": before, "after": after if math.isfinite(after) else None},
    }
    if not after < before:
        reason = f"the tuned rows scored {after:.3f} bits per byte held out, against {before:.3f}"
        return unchanged(reason, facts)
    sizes = model_sizes(source, target)
    notes = [f"Calibration took held-out bits per byte from {before:.3f} to {after:.3f}."]
    if tuned.tokens < settings.tokens:
        notes.append(
            f"It had {tuned.tokens:,} tokens of training text, not the {settings.tokens:,} "
            "asked for."
        )
    if tuned.tied:
        notes.append(
            "The head no longer shares the embeddings' weights (tie_word_embeddings is false), "
            f"so the model now has {sizes['parameters']['result']:,} parameters."
        )
    return {**facts, **sizes, "kept": True, "untied": tuned.tied, "notes": notes}
