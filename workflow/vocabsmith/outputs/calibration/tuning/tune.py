"""Both kinds of tuning, from texts to finished weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from vocabsmith.model.checkpoint import Checkpoint
from vocabsmith.model.loading import load_model
from vocabsmith.model.new_tokens import out_of_use
from vocabsmith.model.rows import RowPlan
from vocabsmith.model.scoring import windows
from vocabsmith.outputs.calibration.settings import Calibrate
from vocabsmith.outputs.calibration.tuned_folder import LowRank, Tuned
from vocabsmith.outputs.calibration.tuning.frozen import FrozenModel
from vocabsmith.outputs.calibration.tuning.input_rows import fit_input_rows
from vocabsmith.outputs.calibration.tuning.lora import Adapters, adapted_layers
from vocabsmith.outputs.calibration.tuning.output_rows import fit_output_rows
from vocabsmith.outputs.calibration.tuning.replay import replay_texts
from vocabsmith.outputs.calibration.tuning.soft_targets import Regrouping
from vocabsmith.outputs.calibration.tuning.whole_model import Fitted, fit_model
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer

_ROWS_WINDOW, _MODEL_WINDOW = 128, 64
_TEXTS_PER_BATCH = 256
_SOFTNESS = 0.5


@dataclass(frozen=True)
class _Training:
    counts: torch.Tensor
    """How often each id occurs in all of the texts."""
    texts: list[str]
    documents: list[list[int]]
    """The ids to tune on, by text."""


def tune(
    source: Path,
    base: Tokenizer,
    result: Tokenizer,
    plan: RowPlan,
    pieces: dict[int, list[int]],
    texts: Iterable[str],
    settings: Calibrate,
) -> Tuned | None:
    """Tune the model in `source`; None if `texts` has no tokens. `pieces` spell each new id."""
    training = _read(result, texts, settings.tokens)
    if not (used := sum(map(len, training.documents))):
        return None
    model = load_model(source)
    _forget_reset_rows(model, plan, base_ids(base, result).tolist())
    # To the tuning, a reset token is a new one: the base neither reads nor writes it.
    base = out_of_use(base, plan.reset)
    frozen = FrozenModel(model, base, result, pieces)
    replayed = replay_texts(frozen, base, round(used * settings.replay))
    updates: dict[str, LowRank] = {}
    if settings.tune == "rows":
        fitted = _tune_rows(frozen, result, training, replayed)
    else:
        fitted, updates = _tune_model(frozen, source, base, result, training, replayed)
    outputs, width = fitted.outputs.cpu().numpy(), frozen.head.weight.shape[1]
    return Tuned(
        ids=fitted.ids.tolist(),
        inputs=fitted.inputs.cpu().numpy(),
        outputs=outputs[:, :width],
        biases=outputs[:, width] if outputs.shape[1] > width else None,
        updates=updates,
        head=next(name for name, part in frozen.model.named_modules() if part is frozen.head),
        body=frozen.model.base_model_prefix,
        unties=frozen.is_tied and settings.tune == "rows",
        tokens=used,
        replayed_texts=len(replayed),
    )


def _forget_reset_rows(model: Any, plan: RowPlan, origins: list[int]) -> None:
    """Give the base's model the new start of each reset row, so that nothing learns the old one."""
    head = model.get_output_embeddings()
    tables = {model.get_input_embeddings().weight, head.weight, getattr(head, "bias", None)}
    for table in (table for table in tables if table is not None and plan.reset):
        rows = table.view(len(table), -1)
        starts = plan.starts(partial(_rows_of, rows))
        for row, origin in enumerate(origins):
            if origin in plan.reset:
                rows[origin] = torch.from_numpy(starts(row))


def _rows_of(table: torch.Tensor, ids: list[int]) -> NDArray[Any]:
    return np.asarray(table[ids].float().cpu())


def _tune_rows(
    frozen: FrozenModel, result: Tokenizer, training: _Training, replayed: list[str]
) -> Fitted:
    text, replay = (
        [row for ids in some for row in windows(ids, frozen.start, frozen.length(_ROWS_WINDOW))]
        for some in (training.documents, Encoder.of(result).encode(replayed))
    )
    counts, generator = training.counts.to(frozen.device), torch.Generator().manual_seed(0)
    inputs = fit_input_rows(frozen, counts, sum(map(len, training.documents)), generator)
    outputs = fit_output_rows(frozen, inputs, counts, text, replay, generator)
    return Fitted(frozen.new_ids, inputs, outputs)


def _tune_model(
    frozen: FrozenModel,
    source: Path,
    base: Tokenizer,
    result: Tokenizer,
    training: _Training,
    replayed: list[str],
) -> tuple[Fitted, dict[str, LowRank]]:
    generator, room = torch.Generator().manual_seed(0), frozen.length(4 * _MODEL_WINDOW)
    regrouping = Regrouping(base, result, len(frozen.head.weight), frozen.device)
    # Where tokens were only added, the base has nothing to say that the model does not know.
    softness = 0 if regrouping.only_adds else _SOFTNESS
    stretches = _stretches(result, training, min(_MODEL_WINDOW, room - 1))
    text = regrouping.windows(stretches, room, softness) + regrouping.windows(replayed, room, 1)
    layers = adapted_layers(frozen.model, Checkpoint.open(source, "the base").tensors)
    adapters = Adapters(layers, generator)
    return fit_model(frozen, adapters, regrouping, text, generator), adapters.updates()


def _stretches(result: Tokenizer, training: _Training, length: int) -> list[str]:
    """Return the text to tune on, cut after every `length` tokens."""
    found, encoded = [], Encoder.of(result).encode_with_offsets(training.texts)
    for text, ids, (_, offsets) in zip(training.texts, training.documents, encoded, strict=True):
        lasts = (min(at + length, len(ids)) - 1 for at in range(0, len(ids), length))
        ends = [offsets[last][1] for last in lasts]
        found += [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return found


def _read(result: Tokenizer, texts: Iterable[str], tokens: int) -> _Training:
    encoder, remaining = Encoder.of(result), iter(texts)
    counts, taken, documents = np.zeros(len(result), np.int64), [], []
    while batch := list(islice(remaining, _TEXTS_PER_BATCH)):
        for text, ids in zip(batch, encoder.encode(batch), strict=True):
            np.add.at(counts, np.array(ids, np.int64), 1)
            if ids and tokens > 0:
                taken.append(text)
                documents.append(ids[:tokens])
                tokens -= len(ids)
    return _Training(torch.from_numpy(counts), taken, documents)
