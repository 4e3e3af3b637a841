"""The models that cannot be tuned, by their kind or for lack of memory, refused up front."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.model.architecture import CAUSAL, architecture, auto_class, is_whisper, shape_of
from vocabsmith.model.loading import USE_THE_CPU, WIDEN_BELOW_BYTES

_LIBRARIES_BYTES = 800e6
_TOKENS_PER_STEP = 320
# Bytes for each value of a table, each logit of a step, and each state of a step in each layer.
_TABLE, _LOGIT, _STATE = 32, 32, 100
# Before the download, a model's size is worked out from its config, which can be a third too much.
_PLANNING_MARGIN = 1.5
_GPU = "the GPU"
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def refuse_uncalibratable(model_config: Json, label: str) -> None:
    """Raise unless the model is causal and not quantised."""
    if auto_class(model_config) != CAUSAL or is_whisper(model_config):
        raise VocabsmithError(
            f"calibrate tunes causal language models, and {label} is a "
            f"{architecture(model_config)}. Remove calibrate: new rows then start as the mean of "
            "their pieces, ready for your own fine-tuning."
        )
    if model_config.get("quantization_config"):
        raise VocabsmithError(
            f"calibrate cannot tune {label}, which is quantised. Use the unquantised model as "
            "the base, and quantise the result."
        )


def tuning_bytes(config: Json, stored: float, size: int = 0) -> float:
    """Estimate the memory that `tune: model` takes, whatever the length of the text.

    `stored` is the size of the weights on disk, and `size` that of the result's vocabulary.
    """
    width, layers, rows = shape_of(config)
    rows = max(rows, size)
    is_narrow = "16" in str(config.get("dtype") or config.get("torch_dtype"))
    weights = stored * (2 if is_narrow and stored < WIDEN_BELOW_BYTES else 1)
    step = _TOKENS_PER_STEP * (_LOGIT * rows + _STATE * width * layers)
    return _LIBRARIES_BYTES + weights + _TABLE * rows * width + step


def refuse_before_download(config: Json, stored: float) -> None:
    """Raise if this machine has no GPU and too little memory. Only the job can ask a GPU."""
    if not shutil.which("nvidia-smi"):
        _require(tuning_bytes(config, stored), _host_bytes(), "this machine", _PLANNING_MARGIN)


def refuse_before_loading(config: Json, stored: float, size: int) -> None:
    """Raise if the device that will tune the model has too little memory."""
    import torch

    if torch.cuda.is_available():
        _require(tuning_bytes(config, stored, size), torch.cuda.mem_get_info()[1], _GPU)
    else:
        _require(tuning_bytes(config, stored, size), _host_bytes(), "this machine")


def _host_bytes() -> int:
    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):
        return min(total, int(_CONTAINER_LIMIT.read_text()))
    return total


def _require(needed: float, held: float, place: str, margin: float = 1) -> None:
    if needed > held * margin:
        raise VocabsmithError(
            f"calibrate.tune: model needs about {needed / 1e9:,.1f} GB of memory for this model, "
            f"and {place} has {held / 1e9:,.1f} GB. Send the rule calibrate_model to a larger "
            "machine, or use a smaller base or vocabulary." + f" {USE_THE_CPU}" * (place == _GPU)
        )
