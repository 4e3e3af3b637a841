"""Matrix products in bfloat16, where the hardware makes them two to three times as fast."""

from typing import Any

import torch


def product_type(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        is_fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_fast = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_fast else torch.float32


def autocast(device: torch.device) -> Any:
    return torch.autocast(device.type, torch.bfloat16, product_type(device) == torch.bfloat16)


def linear_layers(model: Any) -> dict[str, Any]:
    """Return the linear layers but the head, by name. GPT-2's Conv1D is one, transposed."""
    return {
        name: module
        for name, module in model.named_modules()
        if type(module).__name__ in ("Linear", "Conv1D")
        and module is not model.get_output_embeddings()
    }


def narrow_layers(model: Any) -> None:
    """Convert the linear layers to bfloat16 once, which `autocast` would do at every step."""
    if product_type(model.device) == torch.bfloat16:
        if model.device.type == "cpu":
            # Its backward pass in bfloat16 is several times as fast as the fused kernel's.
            model.set_attn_implementation("eager")
        for layer in linear_layers(model).values():
            layer.to(torch.bfloat16)
