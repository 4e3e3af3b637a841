"""Which of a folder's or repository's files make up its model."""

import re
from pathlib import Path

from vocabsmith.errors import VocabsmithError

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
SINGLE_FILE = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
_COMPANION = re.compile(
    r"(modules|config_sentence_transformers|sentence_\w+_config|(video_)?(pre)?processor_config)"
    r"\.json|(LICEN[CS]E|NOTICE)(\.txt|\.md)?"
)
_MODULE_FILE = re.compile(r"\d+_\w+/[^/]+\.(json|safetensors)|\d+_\w+/pytorch_model\.bin")
_OTHER_COPY = re.compile(r"^(consolidated|adapter_)|\.(fp16|bf16|fp32)[.-]")


def model_file_names(available: list[str], label: str) -> list[str]:
    """The configs, one copy of the weights, and the files that travel with them."""
    weights = _weight_names(available, label)
    if CONFIG not in available:
        raise VocabsmithError(
            f"{label} has weights but no {CONFIG}. Use a folder that save_pretrained wrote."
        )
    configs = [name for name in (CONFIG, GENERATION_CONFIG) if name in available]
    return [*configs, *weights, *companion_names(available)]


def companion_names(available: list[str]) -> list[str]:
    """Files that hold no token ids and are copied as they are."""
    return sorted(
        name
        for name in available
        if _COMPANION.fullmatch(name)
        or (_MODULE_FILE.fullmatch(name) and not _has_safe_twin(name, available))
    )


def names_in(folder: Path) -> list[str]:
    """The files of a folder and of its subfolders, one level down."""
    found = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path.relative_to(folder).as_posix() for path in found if path.is_file())


def _has_safe_twin(name: str, available: list[str]) -> bool:
    return name.endswith(".bin") and name.replace("pytorch_model.bin", SINGLE_FILE) in available


def _weight_names(available: list[str], label: str) -> list[str]:
    # The same order of preference as transformers'.
    if SINGLE_FILE in available:
        return [SINGLE_FILE]
    top = sorted(name for name in available if "/" not in name)
    shards = [n for n in top if n.endswith(".safetensors") and not _OTHER_COPY.search(n)]
    if shards and SHARD_INDEX in available:
        return [SHARD_INDEX, *shards]
    if "adapter_config.json" in top:
        problem = "holds only an adapter. Merge it into its model first (merge_and_unload)"
    elif shards:
        problem = f"has {shards[0]} but neither {SINGLE_FILE} nor {SHARD_INDEX}. Save it again"
    elif any(name.endswith((".bin", ".pt", ".pth", ".ckpt")) for name in top):
        problem = (
            "has only pickled weights, which can run code when read. If you trust them, load "
            "the model and call save_pretrained(FOLDER), which writes safetensors"
        )
    else:
        problem = f"has no weights ({SINGLE_FILE}). Use a model as the base"
    raise VocabsmithError(f"{label} {problem}, or remove weights: true.")
