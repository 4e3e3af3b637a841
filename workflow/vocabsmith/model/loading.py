"""Models loaded through transformers: safetensors only, and never a repository's own code."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakSet

from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.jsonfiles import read_json
from vocabsmith.model.architecture import auto_class, text_sections
from vocabsmith.model.files import CONFIG
from vocabsmith.tokenizer.named_classes import quietly

INSTALL_TORCH = 'Run `pip install ".[model]"` in the checkout.'
USE_THE_CPU = 'To use the CPU instead, run with the environment variable CUDA_VISIBLE_DEVICES="".'
# Above this size on disk a model keeps its stored precision, so as to fit in memory.
WIDEN_BELOW_BYTES = 4 << 30
_LOADED: WeakSet[Any] = WeakSet()


def has_torch() -> bool:
    return find_spec("torch") is not None


def require_torch(setting: str, *libraries: str) -> None:
    """Raise unless torch and these other libraries of the extra `model` are installed."""
    missing = ["torch"] * (not has_torch()) + [name for name in libraries if not find_spec(name)]
    if missing:
        raise VocabsmithError(
            f"{setting} needs {missing[0]}, which is not installed. {INSTALL_TORCH}"
        )


def is_out_of_gpu_memory(error: BaseException) -> bool:
    """Return whether the GPU is full. Each of CUDA's libraries has its own error for that."""
    signs = ("CUDA out of memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
    return type(error).__name__ == "OutOfMemoryError" or any(s in str(error) for s in signs)


@contextmanager
def explaining_gpu_memory() -> Iterator[None]:
    """Turn a full GPU into a message for the user."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_gpu_memory(error):
            raise
        raise VocabsmithError(
            f"The GPU has too little free memory for this model. {USE_THE_CPU} Or name a larger "
            "GPU there, or run fewer jobs at once."
        ) from None


def load_model(
    folder: Path, *, like: Path | None = None, loader: str | None = None, **settings: Any
) -> Any:
    """Load a frozen model, on a GPU if there is one, in the precision that suits `like`.

    Its `missing_weights` names the parameters that the files lacked. `loader` names a class of
    transformers to use in place of the model's own, and `settings` go to its `from_pretrained`.
    """
    import torch
    import transformers

    # Loading can leave a model in a cycle, and a job seldom collects those by itself.
    if _LOADED:
        gc.collect()
    loader = loader if hasattr(transformers, loader or "") else None
    kind = getattr(transformers, loader or auto_class(read_json(folder / CONFIG)))
    stored = sum(path.stat().st_size for path in (like or folder).glob("model*.safetensors"))
    try:
        with quietly():
            model, report = kind.from_pretrained(
                folder,
                dtype=torch.float32 if stored < WIDEN_BELOW_BYTES else "auto",
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
                **settings,
            )
    except (ImportError, OSError, RuntimeError, ValueError, AssertionError) as error:
        reason = one_line(error)[:300]
        raise VocabsmithError(f"{kind.__name__} cannot load {folder}: {reason}") from None
    _LOADED.add(model)
    model.missing_weights = sorted(report["missing_keys"])
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval().requires_grad_(False)


def context_length(model: Any, most: int) -> int:
    """Return how many tokens to give the model at once, up to `most`."""
    limits = [
        section[key] - 2  # RoBERTa's first two positions are not usable.
        for _, section in text_sections(model.config.to_dict())
        for key in ("max_position_embeddings", "n_positions", "max_target_positions")
        if isinstance(section.get(key), int) and section[key] > 3
    ]
    return int(min([most, *limits]))


def text_embeddings(model: Any, **inputs: Any) -> Any:
    """Return the vector that a model like CLIP gives each text, projected if the model does so."""
    output = getattr(model, "get_text_features", model)(**inputs)
    return getattr(output, "text_embeds", getattr(output, "pooler_output", output))
