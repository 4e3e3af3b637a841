"""Which of a folder's or repository's files make up its model."""

import re
from pathlib import Path, PurePosixPath

from vocabsmith.errors import VocabsmithError

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
CARD = "README.md"
SINGLE_FILE = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
_SIDE_FILE = re.compile(
    r"[^/.][^/]*\.(json|jinja|txt|md)|[A-Z][A-Z_-]+"
    r"|((query_|document_)?\d+_\w+|\w+_(tokenizer|processor)|additional_chat_templates)/[^/.][^/]*"
    r"(\.(json|jinja|txt|model|safetensors|bin))"
)
_NOT_A_SIDE_FILE = re.compile(
    # These are written anew.
    r"(generation_|tokenizer_)?config\.json|[^/]*\.index(\.\w+)?\.json|README\.md"
    # These spell out the base's vocabulary, or tell of its training.
    r"|(tokenizer|vocab|added_tokens|special_tokens_map|dropped_ids|renamings|tekken)\.json"
    r"|(vocab|merges|dict)\.txt|(trainer_state|adapter_config|\w+_results)\.json"
)
_OTHER_COPY = re.compile(r"^(consolidated|adapter_)|\.(fp16|bf16|fp32)[.-]")


def model_file_names(available: list[str], label: str) -> list[str]:
    """The configs, one copy of the weights, and the files that travel with them."""
    weights = _weight_names(available, label)
    if CONFIG not in available:
        raise VocabsmithError(
            f"{label} has weights but no {CONFIG}. Use a folder that save_pretrained wrote."
        )
    configs = [name for name in (CONFIG, GENERATION_CONFIG, CARD) if name in available]
    return [*configs, *weights, *side_file_names(available)]


def side_file_names(available: list[str]) -> list[str]:
    """Every setting, template and licence beside a model, and the folders of its further parts."""
    return sorted(
        name
        for name in available
        if _SIDE_FILE.fullmatch(name)
        and not (_NOT_A_SIDE_FILE.fullmatch(name) or _has_safe_twin(name, available))
    )


def names_in(folder: Path) -> list[str]:
    """The files of a folder and of its subfolders, one level down."""
    found = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path.relative_to(folder).as_posix() for path in found if path.is_file())


def _has_safe_twin(name: str, available: list[str]) -> bool:
    return name.endswith(".bin") and str(PurePosixPath(name).with_name(SINGLE_FILE)) in available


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
