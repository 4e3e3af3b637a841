"""Tuning a model on its corpus, and keeping the outcome only if it is better."""

import math
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.checkpoint import Checkpoint
from vocabsmith.model.files import CONFIG
from vocabsmith.model.loading import explaining_gpu_memory, load_model, require_torch
from vocabsmith.model.new_tokens import new_token_pieces
from vocabsmith.model.rows import RowPlan
from vocabsmith.model.scoring import bits_of, decode_alike, excerpts_of
from vocabsmith.outputs.calibration.refusals import refuse_before_loading, refuse_uncalibratable
from vocabsmith.outputs.calibration.settings import Calibrate
from vocabsmith.outputs.calibration.tuned_folder import write_tuned
from vocabsmith.outputs.model.weights import model_sizes
from vocabsmith.tokenizer.tokenizer import Tokenizer

_JUDGED_EXCERPTS = 32


@explaining_gpu_memory()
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
    """Write `model` to `target`, tuned if that scores better on `held_out`.

    `source` is the base model. If the tuning is kept, the facts give `parameters` and
    `file_bytes` anew, as `write_model` does.
    """
    require_torch("calibrate")
    refuse_uncalibratable(config := read_json(source / CONFIG), "the base")
    if settings.tune == "model":
        refuse_before_loading(
            config, Checkpoint.open(source, "the base").file_bytes(source), len(result)
        )
    from vocabsmith.outputs.calibration.tuning.tune import tune

    def unchanged(reason: str, facts: Json) -> Json:
        shutil.copytree(model, target, dirs_exist_ok=True)
        note = f"Calibration left the model as it was: {reason}."
        asked = {"tune": settings.tune, "tokens": 0}
        return {**asked, **facts, "kept": False, "untied": False, "notes": [note]}

    plan = RowPlan.as_saved(source, model, base, result)
    pieces = {i: found for i, found in new_token_pieces(base, result, plan.reset).items() if found}
    if not pieces and settings.tune == "rows":
        return unchanged("it has no new rows to tune", {})
    if not (excerpts := excerpts_of(held_out, _JUDGED_EXCERPTS)):
        return unchanged("there is no held-out text to judge it on; give the corpus a holdout", {})
    if (tuned := tune(source, base, result, plan, pieces, train_texts, settings)) is None:
        return unchanged("there is no training text", {})
    write_tuned(model, tuned, target)
    before, after = (
        bits_per_byte(load_model(folder, like=source), result, excerpts)
        for folder in (model, target)
    )
    facts = {
        "tune": settings.tune,
        "tokens": tuned.tokens,
        "replayed_texts": tuned.replayed_texts,
        "excerpts": len(excerpts),
        "bits_per_byte": {"before": before, "after": after if math.isfinite(after) else None},
    }
    if not after < before:
        reason = f"tuned, it scored {after:.3f} bits per byte held out, against {before:.3f}"
        return unchanged(reason, facts)
    sizes = model_sizes(source, target)
    notes = [f"Calibration took held-out bits per byte from {before:.3f} to {after:.3f}."]
    if not decode_alike(base, result, excerpts):
        notes[0] += " The result loses text, so these figures cannot be compared with the base's."
    if tuned.tokens < settings.tokens:
        notes.append(
            f"It had {tuned.tokens:,} tokens of training text, not the {settings.tokens:,} "
            "asked for."
        )
    if settings.tune == "model" and result.tokens != base.tokens:
        notes.append(
            "Part of that gain is plain adaptation to the corpus, which the base would gain too. "
            "To see how much, add an entry with the same calibrate and no steps."
        )
    if tuned.unties:
        notes.append(
            "The head no longer shares the embeddings' weights (tie_word_embeddings is false), "
            f"so the model now has {sizes['parameters']['result']:,} parameters."
        )
    return {**facts, **sizes, "kept": True, "untied": tuned.unties, "notes": notes}


def bits_per_byte(model: Any, tokenizer: Tokenizer, texts: Sequence[str]) -> float:
    """Return how well the model predicts these texts. Lower is better."""
    return sum(bits_of(model, tokenizer, texts)) / sum(len(text.encode()) for text in texts)
