"""`tune: model`: adapters on every linear layer, and the rows of the tokens in the text.

On the corpus, half of each target is the text's own next token, and half is the base's prediction.
On the base's own samples it is all the base's prediction. Without its adapters the model is still
the base, so memory holds only one.
"""

import math
from dataclasses import dataclass

import torch

from vocabsmith.outputs.calibration.tuning.frozen import FrozenModel, symmetric_power
from vocabsmith.outputs.calibration.tuning.head import Head, HeadRows
from vocabsmith.outputs.calibration.tuning.lora import Adapters
from vocabsmith.outputs.calibration.tuning.soft_targets import Regrouping, Window
from vocabsmith.outputs.calibration.tuning.trainable import TrainableTable
from vocabsmith.progress import progress_bar

_TOKENS_PER_STEP = 256
_REPLAY_WEIGHT = 4.0
_WARM_UP = 0.05
_ADAPTER_RATE = 1e-3
_SAMPLED_WINDOWS = 24


@dataclass(frozen=True)
class Fitted:
    """The tuned input and output rows of the tokens `ids`."""

    ids: torch.Tensor
    inputs: torch.Tensor
    outputs: torch.Tensor
    """With the bias as a last column, if the head has one."""


def fit_model(
    frozen: FrozenModel,
    adapters: Adapters,
    regrouping: Regrouping,
    windows: list[Window],
    generator: torch.Generator,
) -> Fitted:
    """Tune the rows and return them. The `adapters` are tuned in place."""
    head, batches = Head(frozen), _batches(windows, generator)
    inputs, outputs = _tables(frozen, head, windows, regrouping.only_adds)
    tables = dict.fromkeys((inputs, outputs))
    groups = [group for table in tables for group in table.parameter_groups]
    groups.append({"params": adapters.parameters, "lr": _ADAPTER_RATE})
    optimiser = torch.optim.Adam(groups, betas=(0.8, 0.99), fused=True)
    steps, rising = len(batches), max(_WARM_UP * len(batches), 1)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / rising, 1) * (1 - step / steps)
    )
    base_rows, width = HeadRows(head.table), frozen.embedding.weight.shape[1]
    with progress_bar("Tuning the model", total=steps, unit="step") as bar:
        for batch in batches:
            ids = frozen.padded([window.ids[:-1] for window in batch], frozen.start)
            targets = frozen.padded([window.ids[1:] for window in batch], -1)
            with adapters.attached():
                everywhere = torch.ones_like(ids, dtype=torch.bool)
                states = frozen.states(
                    ids, inputs[ids.flatten()][:, :width], frozen.head, everywhere
                )
            logits = head.logits(head.inputs(states[targets >= 0]), outputs)
            with torch.no_grad():
                masked = (
                    logits.index_fill(1, frozen.unused, -math.inf) if len(frozen.unused) else logits
                )
                slopes = masked.softmax(1)
                _soften(slopes, batch, frozen, head, base_rows, regrouping)
                slopes[torch.arange(len(slopes)), targets[targets >= 0]] -= 1
            weights = [_REPLAY_WEIGHT if w.softness == 1 else 1.0 for w in batch for _ in w.ids[1:]]
            logits.backward(slopes.mul_(slopes.new_tensor(weights)[:, None] / _TOKENS_PER_STEP))
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            for table in tables:
                table.renew()
            bar.update()
    free = inputs.free
    return Fitted(free, inputs[free][:, :width].detach(), outputs[free].detach())


def _soften(
    shares: torch.Tensor,
    batch: list[Window],
    frozen: FrozenModel,
    head: Head,
    base_rows: HeadRows,
    regrouping: Regrouping,
) -> None:
    """Change `shares` so that the choice of a group is held to the base's prediction.

    The gradient of cross-entropy is `shares`, less one at the text's own token. The choice within a
    group is still held to that token.
    """
    taught = [window for window in batch if window.aligned]
    if not taught:
        return
    states = frozen.base_states(frozen.padded([w.base_ids for w in taught], 0), frozen.head)
    rows, own, softness, first = [], [], [], 0
    for window in batch:
        rows += [first + one.position for one in window.aligned]
        own += [window.ids[one.position + 1] for one in window.aligned]
        softness += [window.softness] * len(window.aligned)
        first += len(window.ids) - 1
    chosen = [
        s[[one.base_position for one in w.aligned]] for s, w in zip(states, taught, strict=True)
    ]
    logits = head.logits(head.inputs(torch.cat(chosen)), base_rows)
    wanted = regrouping.targets(logits, [one.pieces for w in taught for one in w.aligned])
    wanted[torch.arange(len(own)), regrouping.groups[own]] -= 1
    found = shares[rows]
    groups = regrouping.groups.expand_as(found)
    totals = torch.zeros_like(found).scatter_add_(1, groups, found).clamp_(min=1e-30)
    wanted.div_(totals).mul_(found.new_tensor(softness)[:, None])
    shares[rows] = found.addcmul_(found, wanted.gather(1, groups), value=-1)


def _tables(
    frozen: FrozenModel, head: Head, windows: list[Window], only_new: bool
) -> tuple[TrainableTable, TrainableTable]:
    """Return the input and the output table, which are one if the head is tied.

    An old row is tuned so that it can stand in for dropped tokens. Where none was dropped, or the
    text lacks the token, all that the row would learn is that other languages are unlikely.
    """
    new = frozen.new_ids.tolist()
    seen = set() if only_new else {token for w in windows for token in w.ids}.difference(new)
    free = torch.tensor([*new, *sorted(seen)], device=frozen.device)
    some = windows[:: len(windows) // _SAMPLED_WINDOWS + 1]
    ids = frozen.padded([window.base_ids for window in some], -1)
    states = head.inputs(frozen.base_states(ids.clamp(min=0), frozen.head)[ids >= 0])
    constant = symmetric_power(states.T @ states / len(states), -1) @ states.mean(0)
    outputs = TrainableTable(frozen, head.table, free, constant)
    if frozen.is_tied:
        return outputs, outputs
    return TrainableTable(frozen, frozen.embedding.weight, free, None), outputs


def _batches(windows: list[Window], generator: torch.Generator) -> list[list[Window]]:
    """Shuffle the windows into batches of like length, so that little is padding."""
    shuffled = [windows[i] for i in torch.randperm(len(windows), generator=generator).tolist()]
    batches: list[list[Window]] = [[]]
    for window in sorted(shuffled, key=lambda window: len(window.ids) // 8):
        if sum(len(one.ids) for one in batches[-1]) >= _TOKENS_PER_STEP:
            batches.append([])
        batches[-1].append(window)
    return [batches[i] for i in torch.randperm(len(batches), generator=generator).tolist()]
