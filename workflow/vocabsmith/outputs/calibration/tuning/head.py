"""The head of a causal model, apart from the model, so that it can be given other rows."""

from typing import Protocol

import torch

from vocabsmith.outputs.calibration.tuning.frozen import FrozenModel
from vocabsmith.outputs.calibration.tuning.precision import product_type


class Multiplier(Protocol):
    """Rows of a head, fixed or being tuned."""

    def times(self, states: torch.Tensor) -> torch.Tensor: ...


class Head:
    """One matrix, with any bias as a last column, and what the model does after it."""

    def __init__(self, frozen: FrozenModel) -> None:
        weight, self._bias = frozen.head.weight, getattr(frozen.head, "bias", None)
        self.table = weight if self._bias is None else torch.cat([weight, self._bias[:, None]], 1)
        config = frozen.model.config.get_text_config()
        self._cap = getattr(config, "final_logit_softcapping", None)
        plain = []
        with frozen.head.register_forward_hook(lambda *call: plain.append(call[2].float().clone())):
            final = frozen.logits(torch.arange(2, device=frozen.device)[None])
        if self._cap:
            final = self._cap * (final / self._cap).clamp(-0.999, 0.999).atanh()
        self._scale = final.norm() / plain[0][..., : final.shape[-1]].norm()

    def inputs(self, states: torch.Tensor) -> torch.Tensor:
        if self._bias is not None:
            states = torch.cat([states, torch.ones_like(states[:, :1])], 1)
        return states * self._scale

    def logits(self, inputs: torch.Tensor, rows: Multiplier) -> torch.Tensor:
        plain = rows.times(inputs)
        return self._cap * (plain / self._cap).tanh() if self._cap else plain


class HeadRows:
    """Rows of a head, ready to be multiplied by states.

    GPT-2's logits lie near -100, where bfloat16 has steps of 0.5. So only what is left after the
    mean row and the mean state is multiplied in that type.
    """

    def __init__(self, rows: torch.Tensor) -> None:
        self._centre = rows.detach().float().sum(0) / max(len(rows), 1)
        self._rest = rows.float() - self._centre
        self._narrow = self._rest.to(product_type(rows.device))

    def times(self, states: torch.Tensor) -> torch.Tensor:
        mean = states.detach().mean(0)
        rest = ((states - mean).to(self._narrow.dtype) @ self._narrow.T).float()
        return rest.add_(self._rest @ mean).add_((states @ self._centre)[:, None])
