"""A table for the result's ids, some of whose rows are being tuned."""

from typing import Any

import torch

from vocabsmith.outputs.calibration.tuning.frozen import FrozenModel
from vocabsmith.outputs.calibration.tuning.head import HeadRows

# In standard deviations of the base's rows.
_OLD_RATE, _NEW_RATE, _SHARED_RATE = 0.01, 0.03, 0.004
# In nats.
_OFFSET_RATE = 0.03


class TrainableTable:
    """A table whose `free` rows are tuned.

    Most tokens occur only a few times. So each row's own step is joined by one that all new rows
    learn from their pieces, and by one that only makes its token more or less likely.
    """

    def __init__(
        self,
        frozen: FrozenModel,
        table: torch.Tensor,
        free: torch.Tensor,
        constant: torch.Tensor | None,
    ) -> None:
        """Start from the base's `table`. `free` has the ids to tune, the new ones first.

        In a head, every state measures about one along `constant`.
        """
        self.free, self._constant, self._unit = free, constant, table.float().std().item()
        self._start = frozen.gathered(table)
        self._start[frozen.new_ids] = frozen.piece_means(table, slice(None))
        self._rows = None if constant is None else HeadRows(self._start)
        self._places = torch.full((len(self._start),), -1, device=free.device)
        self._places[free] = torch.arange(len(free), device=free.device)
        self._features = frozen.piece_features(table)
        width, new = table.shape[1], len(frozen.new_ids)
        shapes = (new, width), (len(free) - new, width), (2 * width + 1, width), (len(free), 1)
        self._new, self._old, self._shared, self._offsets = (
            self._start.new_zeros(shape, requires_grad=True) for shape in shapes
        )
        self.renew()

    @property
    def parameter_groups(self) -> list[dict[str, Any]]:
        rates = (self._new, _NEW_RATE), (self._old, _OLD_RATE), (self._shared, _SHARED_RATE)
        groups = [{"params": [part], "lr": rate * self._unit} for part, rate in rates]
        return [*groups, {"params": [self._offsets], "lr": _OFFSET_RATE}]

    def renew(self) -> None:
        """Work the rows out from the parameters, once for each step."""
        self._steps = torch.cat([self._new + self._features @ self._shared, self._old])
        if self._constant is not None:
            self._steps = self._steps + self._offsets * self._constant

    def __getitem__(self, ids: torch.Tensor) -> torch.Tensor:
        places = self._places[ids]
        steps = self._steps.index_select(0, places.clamp(min=0))
        return self._start[ids] + steps * (places >= 0)[:, None]

    def times(self, states: torch.Tensor) -> torch.Tensor:
        assert self._rows is not None, "only a head is multiplied"
        return self._rows.times(states).index_add_(
            1, self.free, HeadRows(self._steps).times(states)
        )
