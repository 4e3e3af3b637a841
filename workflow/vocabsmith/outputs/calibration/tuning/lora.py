"""Low-rank adapters on a frozen model's linear layers (LoRA, arXiv 2106.09685)."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch

from vocabsmith.model.checkpoint import Tensor
from vocabsmith.outputs.calibration.tuned_folder import LowRank
from vocabsmith.outputs.calibration.tuning.precision import linear_layers

_RANK = 16


def adapted_layers(model: Any, stored: list[Tensor]) -> dict[str, Any]:
    """Return the last linear layer of each attention and feed-forward block.

    Each is under its weight's name in the checkpoint. One that transformers makes from other
    tensors is left out, since it could not be written back.
    """
    last = {name.rpartition(".")[0]: (name, layer) for name, layer in linear_layers(model).items()}
    prefix = f"{model.base_model_prefix}."
    names = {(t.name.removeprefix(prefix), t.shape): t.name for t in stored}
    return {
        names[key]: layer
        for name, layer in last.values()
        if (key := (f"{name}.weight".removeprefix(prefix), tuple(layer.weight.shape))) in names
    }


class Adapters:
    """An adapter for each layer. They act only inside `attached`."""

    def __init__(self, layers: dict[str, Any], generator: torch.Generator) -> None:
        """Start each at zero. `layers` are under the names of their weights in the checkpoint."""
        self._layers = layers
        self._down, self._up, self._scales = {}, {}, {}
        for name, layer in layers.items():
            weight = layer.weight
            outputs, inputs = weight.T.shape if _is_transposed(layer) else weight.shape
            down = torch.randn((inputs, _RANK), generator=generator) / inputs**0.5
            self._down[name] = down.to(weight.device).requires_grad_()
            self._up[name] = torch.zeros((_RANK, outputs), device=weight.device, requires_grad=True)
            # One rate then suits models whose weights differ in size.
            self._scales[name] = weight.float().std().item() * (inputs / _RANK) ** 0.5

    @property
    def parameters(self) -> list[torch.Tensor]:
        return [*self._down.values(), *self._up.values()]

    @contextmanager
    def attached(self) -> Iterator[None]:
        with ExitStack() as stack:
            for name, layer in self._layers.items():
                stack.enter_context(layer.register_forward_hook(partial(self._adapted, name)))
            yield

    def updates(self) -> dict[str, LowRank]:
        """Return what to add to each stored weight."""
        found = {}
        for name, layer in self._layers.items():
            down = (self._down[name] * self._scales[name]).detach().cpu().numpy()
            up = self._up[name].detach().cpu().numpy()
            found[name] = LowRank(down, up) if _is_transposed(layer) else LowRank(up.T, down.T)
        return found

    def _adapted(self, name: str, _layer: Any, inputs: Any, output: torch.Tensor) -> torch.Tensor:
        low = inputs[0].to(output.dtype) @ self._down[name].to(output.dtype)
        return output + (low * self._scales[name]) @ self._up[name].to(output.dtype)


def _is_transposed(layer: Any) -> bool:
    return not isinstance(layer, torch.nn.Linear)
