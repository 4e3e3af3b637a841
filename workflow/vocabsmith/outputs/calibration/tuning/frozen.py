"""The base model, run on the result's ids with trial rows for the new tokens."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import torch
from torch.nn.functional import normalize

from vocabsmith.model.loading import context_length
from vocabsmith.model.scoring import start_id
from vocabsmith.outputs.calibration.tuning.precision import autocast, narrow_layers
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer

OLD = -1


class _Reached(Exception):
    """Ends a forward pass at the module whose input was wanted."""


class FrozenModel:
    """The base's model, with no weight that learns. A new token's slot is its place in `pieces`."""

    def __init__(
        self, model: Any, base: Tokenizer, result: Tokenizer, pieces: dict[int, list[int]]
    ) -> None:
        narrow_layers(model)
        self.model, self.device = model, model.device
        self.embedding, self.head = model.get_input_embeddings(), model.get_output_embeddings()
        self.start = start_id(result)
        self.new_ids = torch.tensor(list(pieces), dtype=torch.long, device=self.device)
        self.pieces = list(pieces.values())
        self.slots = torch.full((len(result),), OLD, device=self.device)
        self.slots[self.new_ids] = torch.arange(len(pieces), device=self.device)
        origins = torch.from_numpy(base_ids(base, result)).to(self.device)
        origins[origins >= len(self.head.weight)] = NO_ID
        self.surviving = origins[origins != NO_ID]
        """The base ids that the result still has."""
        self.unused = torch.tensor(result.dropped_ids, dtype=torch.long, device=self.device)
        origins[self.new_ids] = torch.tensor([found[0] for found in self.pieces]).to(origins)
        self.first_pieces = origins
        """For each id of the result, the base id that its text begins with, or NO_ID."""
        # Some models multiply what they look up by a constant.
        probe = torch.arange(min(len(base), len(self.embedding.weight), 64), device=self.device)
        looked_up, stored = self.embedding(probe), self.embedding.weight[probe]
        self._input_scale = looked_up.float().norm() / stored.float().norm()

    @property
    def is_tied(self) -> bool:
        return self.head.weight is self.embedding.weight

    def gathered(self, table: torch.Tensor) -> torch.Tensor:
        """Return a row for each id of the result: its first piece's, or else the mean of all."""
        rows = table[self.first_pieces].float()
        rows[self.first_pieces == NO_ID] = table.mean(0, dtype=torch.float32)
        return rows

    def length(self, most: int) -> int:
        return context_length(self.model, most)

    def layer(self, depth: float) -> Any:
        """Return the layer that share of the way up; the head, if there is no plain stack."""
        count = getattr(self.model.config.get_text_config(), "num_hidden_layers", 0)
        for module in self.model.modules():
            if isinstance(module, torch.nn.ModuleList) and len(module) == count > 1:
                return module[max(1, round(count * depth))]
        return self.head

    def padded(self, rows: Sequence[Sequence[int]], filler: int) -> torch.Tensor:
        """Pad rows at their ends, where a causal model needs no mask."""
        width = max(map(len, rows))
        return torch.tensor([[*r, *[filler] * (width - len(r))] for r in rows], device=self.device)

    def piece_means(self, table: torch.Tensor, part: slice) -> torch.Tensor:
        """Return each new token's mean row over that part of its pieces, or else over all."""
        means = [table[found[part] or found].float().mean(0) for found in self.pieces]
        return torch.stack(means) if means else table[:0].float()

    def piece_features(self, table: torch.Tensor) -> torch.Tensor:
        """Return each new token's first and last pieces' rows, and a constant.

        The step that all new tokens share is learnt from these.
        """
        ends = torch.cat([self.piece_means(table, end) for end in (slice(1), slice(-1, None))], 1)
        return torch.cat([normalize(ends - ends.mean(0)) * 3, torch.ones_like(ends[:, :1])], 1)

    def logits(self, ids: torch.Tensor) -> torch.Tensor:
        """Run the model on the base's `ids`."""
        with autocast(self.device):
            return self.model(input_ids=ids, use_cache=False).logits.float()

    def states(
        self, ids: torch.Tensor, rows: torch.Tensor, module: Any, given: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Return what `module` receives for the result's `ids`.

        `rows` has an embedding for each place that is `given`, in turn. By default those are the
        places of new tokens.
        """
        places = self.slots[ids] != OLD if given is None else given

        def insert(_module: Any, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
            scaled = (rows * self._input_scale).to(output.dtype)
            return output.masked_scatter(places[..., None], scaled)

        with self.embedding.register_forward_hook(insert):
            return self.base_states(self.first_pieces[ids].clamp(min=0), module)

    def base_states(self, ids: torch.Tensor, module: Any) -> torch.Tensor:
        """Return what `module` receives for the base's `ids`. Nothing above it runs."""
        received = []

        def stop(_module: Any, inputs: Any, named: Any) -> None:
            received.append(inputs[0] if inputs else named["hidden_states"])
            raise _Reached

        with ExitStack() as stack:
            stack.enter_context(module.register_forward_pre_hook(stop, with_kwargs=True))
            stack.enter_context(suppress(_Reached))
            self.logits(ids)
        return received[0].float()


def symmetric_power(matrix: torch.Tensor, exponent: float) -> torch.Tensor:
    """Raise a covariance matrix to a power, damping the directions that the sample missed."""
    values, vectors = torch.linalg.eigh(matrix.double())
    floor = values.mean() * 1e-3
    return ((vectors * values.clamp(min=floor) ** exponent) @ vectors.T).float()
