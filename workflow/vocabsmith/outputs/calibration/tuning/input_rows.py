"""Input rows that make the model read a new token as it read that token's pieces.

The lower layers are where a model puts pieces together into words. So each row is fitted to give
the state, a quarter of the way up, that the base has at the token's last piece. That signal is a
whole vector for each occurrence, and most of the model never runs. The rows are fitted on
shuffled new tokens, not on running text, where most positions would teach nothing.
"""

from dataclasses import dataclass

import torch
from torch.nn.functional import normalize

from vocabsmith.model.scoring import windows
from vocabsmith.outputs.calibration.tuning.frozen import OLD, FrozenModel, symmetric_power
from vocabsmith.progress import progress_bar

_DEPTH = 0.27
_WINDOW = 25
_WINDOWS_PER_STEP = 4
_EPOCHS = 2
# In standard deviations of the base's rows.
_OWN_RATE = 0.3
_SHARED_RATE = 0.03


@dataclass(frozen=True)
class _Batch:
    ids: torch.Tensor
    targets: torch.Tensor
    """The base's state at each new token, scaled to length one, and kept off the GPU."""


def fit_input_rows(
    frozen: FrozenModel, counts: torch.Tensor, tokens: int, generator: torch.Generator
) -> torch.Tensor:
    """Fit a row for each new token, on `tokens` occurrences that are drawn by their `counts`."""
    table, layer = frozen.embedding.weight, frozen.layer(_DEPTH)
    batches = _batches(frozen, _drawn(frozen, counts, tokens, generator), layer)
    spread = torch.cat([batch.targets for batch in batches[:50]]).std(0, correction=0)
    spread = spread.clamp(min=max(spread.mean().item() / 100, 1e-6)).to(frozen.device)

    # row = mean of pieces + (its own step + a step that all rows learn from their pieces), with
    # steps taken along the directions in which the base's rows vary.
    means = frozen.piece_means(table, slice(None))
    directions = symmetric_power(torch.cov(table[:: len(table) // 16_000 + 1].float().T), 0.5)
    features = frozen.piece_features(table)
    own = torch.zeros_like(means, requires_grad=True)
    shared = means.new_zeros((features.shape[1], means.shape[1]), requires_grad=True)

    def rows(slots: torch.Tensor) -> torch.Tensor:
        step = torch.nn.functional.embedding(slots, own, sparse=True) + features[slots] @ shared
        return means[slots] + step @ directions

    steps = _EPOCHS * len(batches)
    optimisers = [
        torch.optim.SparseAdam([own], lr=_OWN_RATE, betas=(0.0, 0.95), eps=1e-12),
        torch.optim.Adam([shared], lr=_SHARED_RATE / steps**0.25),
    ]
    schedules = [torch.optim.lr_scheduler.LinearLR(each, 1, 0, steps) for each in optimisers]
    with progress_bar("Tuning input rows", total=steps, unit="step") as bar:
        for _ in range(_EPOCHS):
            for position in torch.randperm(len(batches), generator=generator).tolist():
                batch = batches[position]
                slots = frozen.slots[batch.ids]
                states = frozen.states(batch.ids, rows(slots[slots != OLD]), layer)
                error = _at(states, slots != OLD) - batch.targets.to(frozen.device)
                (error / spread).square().mean().backward()
                for optimiser, schedule in zip(optimisers, schedules, strict=True):
                    optimiser.step()
                    optimiser.zero_grad()
                    schedule.step()
                bar.update()
    return rows(torch.arange(len(means), device=frozen.device)).detach()


def _drawn(
    frozen: FrozenModel, counts: torch.Tensor, tokens: int, generator: torch.Generator
) -> list[int]:
    """Draw new ids in random order. Frequent ones come more often, but each gets some steps."""
    weights = (counts[frozen.new_ids].cpu().double() + 0.5).sqrt()
    marks = (torch.arange(tokens) + 0.5) * (weights.sum() / tokens)
    slots = torch.searchsorted(weights.cumsum(0), marks.double()).clamp(max=len(weights) - 1)
    return list(frozen.new_ids.cpu()[slots[torch.randperm(tokens, generator=generator)]].tolist())


def _batches(frozen: FrozenModel, ids: list[int], layer: torch.nn.Module) -> list[_Batch]:
    most = max(1, frozen.length(1 << 20) // _WINDOW)
    spelling = dict(zip(frozen.new_ids.tolist(), frozen.pieces, strict=True))
    spelling = {token: found[-most:] for token, found in spelling.items()}
    spelling[frozen.start] = [max(0, int(frozen.first_pieces[frozen.start]))]
    rows = windows(ids, frozen.start, frozen.length(_WINDOW))
    rows.sort(key=lambda row: sum(len(spelling[token]) for token in row))
    batches = []
    with progress_bar("Reading new tokens as pieces", total=len(rows), unit="row") as bar:
        for at in range(0, len(rows), _WINDOWS_PER_STEP):
            group = rows[at : at + _WINDOWS_PER_STEP]
            spelt = [[piece for token in row for piece in spelling[token]] for row in group]
            states = frozen.base_states(frozen.padded(spelt, 0), layer)
            lengths = frozen.padded([[len(spelling[token]) for token in row] for row in group], 0)
            aligned = states[torch.arange(len(group))[:, None], lengths.cumsum(1) - 1]
            batch = frozen.padded(group, frozen.start)
            batches.append(_Batch(batch, _at(aligned, frozen.slots[batch] != OLD).cpu()))
            bar.update(len(group))
    return batches


def _at(states: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
    # A few positions have states a hundred times the usual size, which would drown the rest.
    return normalize(states[chosen].flatten(1))
