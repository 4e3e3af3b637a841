"""Output rows that make the model predict a new token where it occurs.

A new token is its first piece followed by the rest. So its row starts as that piece's row, lowered
by how seldom the piece goes on that way, and is then fitted to the training text. The model runs
over the text once; the fitting needs only the states that reach the head.
"""

import math
from dataclasses import dataclass

import torch
from torch.nn.functional import normalize

from vocabsmith.outputs.calibration.tuning.frozen import OLD, FrozenModel, symmetric_power
from vocabsmith.outputs.calibration.tuning.head import Head, HeadRows
from vocabsmith.progress import progress_bar

_WINDOWS_PER_PASS = 4
_STATES_PER_STEP = 1024
_EPOCHS = 2
_LEAST_STEPS_PER_EPOCH = 20
# The first piece keeps its frozen row and so its full probability. New tokens start this many
# nats higher to compete with it.
_HEAD_START = 0.2
_LATER_PIECES_WEIGHT = 0.15
# The base's samples are few, and all that speaks for text unlike the corpus.
_REPLAY_WEIGHT = 10.0
_OWN_RATE, _SHARED_RATE, _OFFSET_RATE = 0.015, 0.012, 0.15


@dataclass(frozen=True)
class _Observed:
    """One entry per predicted token, kept off the GPU."""

    states: torch.Tensor
    old_mass: torch.Tensor
    """The log-sum-exp of the surviving tokens' logits."""
    slots: torch.Tensor
    weights: torch.Tensor


def fit_output_rows(
    frozen: FrozenModel,
    input_rows: torch.Tensor,
    counts: torch.Tensor,
    text: list[list[int]],
    replayed: list[list[int]],
    generator: torch.Generator,
) -> torch.Tensor:
    """Fit a head's row for each new token, with its bias as a last column if there is one."""
    head = Head(frozen)
    seen = _observe(frozen, head, input_rows, [(text, 1), (replayed, _REPLAY_WEIGHT)])
    sample = seen.states[:: len(seen.states) // 50_000 + 1].to(frozen.device)
    whitening = symmetric_power(sample.T @ sample / len(sample), -0.5)
    # Most heads have no bias, but along this direction every state measures about one.
    constant = whitening @ whitening @ sample.mean(0)

    first = frozen.piece_means(head.table, slice(1))
    later = frozen.piece_means(head.table, slice(1, None))
    features = torch.cat([first - first.mean(0), later - later.mean(0)], 1)
    features = torch.cat([normalize(features), torch.ones_like(features[:, :1])], 1)
    later = (later - later.mean(0)) * _LATER_PIECES_WEIGHT
    offsets = _log_shares(frozen, counts) + _HEAD_START - later @ sample.mean(0)
    initial = first + later + offsets[:, None] * constant

    own = torch.zeros_like(initial, requires_grad=True)
    shared = initial.new_zeros((features.shape[1], initial.shape[1]), requires_grad=True)
    offset = initial.new_zeros((len(initial), 1), requires_grad=True)

    def rows() -> torch.Tensor:
        return initial + (own + features @ shared) @ whitening + offset * constant

    count = len(seen.states)
    steps = _EPOCHS * max(math.ceil(count / _STATES_PER_STEP), min(count, _LEAST_STEPS_PER_EPOCH))
    rates = ((own, _OWN_RATE), (shared, _SHARED_RATE), (offset, _OFFSET_RATE))
    groups = [{"params": [part], "lr": rate / math.sqrt(steps)} for part, rate in rates]
    optimiser = torch.optim.Adam(groups, betas=(0.5, 0.99))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    with progress_bar("Tuning output rows", total=steps, unit="step") as bar:
        for _ in range(_EPOCHS):
            order = torch.randperm(count, generator=generator)
            for chosen in order.tensor_split(steps // _EPOCHS):
                _loss(head, rows(), seen, chosen).backward()
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
                bar.update()
    return rows().detach()


def _log_shares(frozen: FrozenModel, counts: torch.Tensor) -> torch.Tensor:
    """Return the log of each new token's share among the tokens with its first piece."""
    smoothed, groups = counts.cpu() + 0.5, frozen.first_pieces.cpu() + 1
    shares = smoothed / torch.bincount(groups, weights=smoothed)[groups]
    return shares.to(frozen.device)[frozen.new_ids].log().float()


def _loss(head: Head, rows: torch.Tensor, seen: _Observed, chosen: torch.Tensor) -> torch.Tensor:
    """Return the cross-entropy, less the logits of old targets, which nothing here can change."""
    states, old_mass, slots, weights = (
        part[chosen].to(rows.device) for part in vars(seen).values()
    )
    logits = head.logits(states, HeadRows(rows))
    targets = logits.gather(1, slots.clamp(min=0)[:, None])[:, 0] * (slots != OLD)
    return ((torch.logaddexp(logits.logsumexp(1), old_mass) - targets) * weights).mean()


def _observe(
    frozen: FrozenModel,
    head: Head,
    input_rows: torch.Tensor,
    texts: list[tuple[list[list[int]], float]],
) -> _Observed:
    """Run the model over each text, which comes with its weight, and keep what the head gets."""
    old_rows, parts = HeadRows(head.table[frozen.surviving]), []
    groups = [
        (ordered[at : at + _WINDOWS_PER_PASS], weight)
        for text, weight in texts
        for ordered in [sorted(text, key=len)]
        for at in range(0, len(text), _WINDOWS_PER_PASS)
    ]
    total = sum(len(row) - 1 for group, _ in groups for row in group)
    with progress_bar("Reading the training text", total=total, unit="token") as bar:
        for group, weight in groups:
            ids = frozen.padded([row[:-1] for row in group], frozen.start)
            targets = frozen.padded([row[1:] for row in group], -1)
            slots = frozen.slots[ids]
            states = frozen.states(ids, input_rows[slots[slots != OLD]], frozen.head)
            inputs = head.inputs(states[targets >= 0])
            old_mass = head.logits(inputs, old_rows).logsumexp(1).cpu()
            wanted, weights = frozen.slots[targets[targets >= 0]], torch.full_like(old_mass, weight)
            parts.append((inputs.cpu(), old_mass, wanted.cpu(), weights))
            bar.update(len(inputs))
    return _Observed(*(torch.cat(column) for column in zip(*parts, strict=True)))
