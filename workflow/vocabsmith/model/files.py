"""Which of a folder's or repository's files make up its model."""

import re
from pathlib import Path, PurePosixPath

from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.files import SIDE_CONFIG

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
CARD = "README.md"
NEW_TOKENS = "new_tokens.json"
SINGLE_FILE = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
MODULES = "modules.json"
MODULE_FOLDER = re.compile(r"\d+_\w+")
_TOKENIZER_FILES = (
    r"(tokenizer(_config)?|vocab|added_tokens|special_tokens_map|tekken)\.json|(vocab|merges)\.txt"
    r"|(tokenizer|spiece|spm|sentencepiece(\.bpe)?)\.model"
)
_READ_BY_LOADERS = re.compile(
    r"(modules|normalizer)\.json|(quant|quantize|hf_quant)_config\.json|chat_template\.(json|jinja)"
    r"|additional_chat_templates/[^/]+\.jinja"
    rf"|{MODULE_FOLDER.pattern}/(((lstm|cnn)_)?config\.json|model\.safetensors|pytorch_model\.bin)"
    # A processor's second tokenizer or image processor.
    rf"|\w+_(tokenizer|processor)/({_TOKENIZER_FILES}|(pre)?processor_config\.json)"
)
_LICENCE = re.compile(
    r"((?i:licen[cs]e([.-](mit|apache|bsd|gpl|cc|model|code|weights)[\w.-]*?)?|notice|copying|use_policy"
    r"|third.?party.?(notices?|licen[cs]es?))|COPYRIGHT|PATENTS|TERMS|EULA"
    r"|ATTRIBUTIONS?|(LICEN[CS]E|COPYING)\.[A-Z]+|LICENSES/[\w.-]+?"
    # In capitals, such a word may be part of a name. license_plates.txt is no licence.
    r"|(\w[\w. -]*[_ -])?(LICEN[CS]ES?|Licen[cs]e|NOTICES?|USE_POLICY|TERMS_OF_USE)"
    r"([_ -][A-Z0-9][\w. -]*?)?)(\.(?i:txt|md|rst|pdf|html))?"
)
_REPLACED = re.compile(
    rf"((generation_)?config|new_tokens)\.json|README\.md|{_TOKENIZER_FILES}"
    r"|(dropped_ids|renamings)\.json"
    # The weights, in any format.
    r"|((.*/)?pytorch_model|(\w+_)?model)[\w.-]*\.(bin|h5|msgpack|ot|onnx|index\.json)"
    r"|[^/]*\.(safetensors|tflite)|(onnx|openvino|coreml)/.*|\.(git|cache|snakemake).*"
)
_OTHER_COPY = re.compile(r"^(consolidated|adapter_)|\.(fp16|bf16|fp32)[.-]")


def model_file_names(available: list[str], label: str) -> list[str]:
    """Return the configs, one copy of the weights, and the files that travel with them."""
    weights = _weight_names(available, label)
    if CONFIG not in available:
        raise VocabsmithError(
            f"{label} has weights but no {CONFIG}. Use a folder that save_pretrained wrote."
        )
    configs = [name for name in (CONFIG, GENERATION_CONFIG, CARD, NEW_TOKENS) if name in available]
    return [*configs, *weights, *side_file_names(available)]


def side_file_names(available: list[str]) -> list[str]:
    """Return the licences, and what transformers or sentence-transformers read beside a model."""
    return sorted(
        name
        for name in available
        if is_licence(name)
        or ("/" not in name and SIDE_CONFIG.fullmatch(name))
        or (_READ_BY_LOADERS.fullmatch(name) and not _has_safe_twin(name, available))
    )


def is_licence(name: str) -> bool:
    """Return whether a file is a licence, a notice or terms of use."""
    return _LICENCE.fullmatch(name) is not None and "KEY" not in name.upper()


def is_replaced(name: str) -> bool:
    """Return whether a result has its own form of this file, or it is a tool's bookkeeping."""
    return _REPLACED.fullmatch(name) is not None


def names_in(folder: Path) -> list[str]:
    """Return the files of a folder and of its subfolders, one level down."""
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
