"""The files of a saved tokenizer: read as they are, and written so that all libraries agree."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json, write_json, write_record
from vocabsmith.reading.decoding import read_text
from vocabsmith.runtime_formats import file_formats, format_by_name, side_files
from vocabsmith.tokenizer.roles import CLASS_KEY, GENERIC_CLASS
from vocabsmith.tokenizer.tokenizer import Tokenizer

CONFIG_FILE = "tokenizer_config.json"
RENAMINGS = "renamings.json"
_TEMPLATE_FOLDER = "additional_chat_templates"
_SETTINGS_FILES = (
    CONFIG_FILE,
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "config.json",
    "generation_config.json",
)
SIDE_CONFIG = re.compile(
    r"(((video_)?pre)?processor|audio_tokenizer|sentence_[\w-]+)_config\.json"
    r"|config_sentence_transformers\.json|\d+_[A-Z]\w*/(\w+_)?config\.json"
)
"""The configs of a processor or of sentence-transformers, which can name tokens and prompts."""
_IMPORTED = [name for one in file_formats() for name in one.standard_names]
_LAYOUTS = (
    *(("tokenizer.json",), ("vocab.json", "merges.txt"), ("vocab.txt",)),
    *((name,) for name in _IMPORTED),
)


@dataclass(frozen=True)
class SavedTokenizer:
    label: str
    """What messages call it."""
    spec: Json
    """tokenizer.json, or its equivalent built from older files."""
    config: Json
    """tokenizer_config.json, with the side files that transformers merges into it."""
    model_config: Json
    """The neighbouring config.json; empty if there is none."""


def tokenizer_file_names(available: list[str], label: str) -> list[str]:
    """Choose the files of a folder or repository that make up its tokenizer."""
    layout = next((names for names in _LAYOUTS if set(names) <= set(available)), None)
    if layout is None:
        advice = "Point to a folder with tokenizer.json, vocab.json and merges.txt, or vocab.txt."
        if other := next(filter(format_by_name, sorted(available)), None):
            advice = f"To read one of its files, name that: {label}/{other}."
        raise VocabsmithError(f"{label} has no tokenizer that vocabsmith can read. {advice}")
    templates = sorted(name for name in available if name.startswith(f"{_TEMPLATE_FOLDER}/"))
    settings = (*_SETTINGS_FILES, *(side_files() if layout[0] in _IMPORTED else ()))
    beside = sorted(filter(SIDE_CONFIG.fullmatch, available))
    return [*layout, *(name for name in settings if name in available), *beside, *templates]


def files_around(main: str, beside: list[str], label: str) -> dict[str, str]:
    """Map standard names to a tokenizer's main file and the files that belong to it."""
    layout = next((names for names in _LAYOUTS if main in names), ())
    if layout:
        rivals = {name for other in _LAYOUTS if other != layout for name in other}
        names = tokenizer_file_names([name for name in beside if name not in rivals], label)
        return {name: name for name in names}
    if found := format_by_name(main):
        return {found.standard_names[0]: main} | {n: n for n in beside if n in side_files()}
    return {"vocab.txt" if main.lower().endswith(".txt") else "tokenizer.json": main}


def tokenizer_files(path: Path, label: str) -> dict[str, Path]:
    """The files of the tokenizer at `path`, a folder or its main file, by their standard names."""
    if not path.exists():
        raise VocabsmithError(f"{label} does not exist. Check the path.")
    folder = path if path.is_dir() else path.parent
    found = [*folder.iterdir(), *folder.glob(f"{_TEMPLATE_FOLDER}/*.jinja")]
    found += folder.glob("[0-9]*/*config.json")
    names = [file.relative_to(folder).as_posix() for file in found]
    if path.is_dir():
        return {name: folder / name for name in tokenizer_file_names(names, label)}
    return {name: folder / own for name, own in files_around(path.name, names, label).items()}


def read_saved(path: Path, label: str | None = None) -> SavedTokenizer:
    label = label or str(path)
    files = tokenizer_files(path, label)
    config, model_config = read_configs(files)
    if "tokenizer.json" in files:
        spec = read_json(files["tokenizer.json"])
        if not isinstance(spec.get("model"), dict) or "vocab" not in spec["model"]:
            raise VocabsmithError(
                f"{label} is not a tokenizer.json: it has no model with a vocab. "
                "For a plain list of tokens, use the vocab step."
            )
    else:
        # This loads tokenizers, which naming the files does not need.
        from vocabsmith.tokenizer.split_files import spec_from_split_files

        spec = spec_from_split_files(files, config, model_config, label)
    return SavedTokenizer(label, spec, config, model_config)


def read_configs(files: dict[str, Path]) -> tuple[Json, Json]:
    """Read the tokenizer's config, merged with its side files, and the model's config."""

    def optional(name: str) -> Json:
        return read_json(files[name]) if name in files else {}

    config = optional(CONFIG_FILE)
    # transformers reads the older side files only where this newer key is absent.
    if "added_tokens_decoder" not in config:
        config |= optional("special_tokens_map.json")
        config["added_tokens_decoder"] = {
            str(token_id): {"content": content}
            for content, token_id in optional("added_tokens.json").items()
        }
    config = optional("chat_template.json") | config
    templates = {
        "default" if name == "chat_template.jinja" else path.stem: read_text(path)
        for name, path in files.items()
        if name.endswith(".jinja")
    }
    if list(templates) == ["default"]:
        config["chat_template"] = templates["default"]
    elif templates:
        config["chat_template"] = [{"name": n, "template": t} for n, t in templates.items()]
    return config, optional("config.json")


def write_files(contents: dict[str, bytes], folder: Path) -> None:
    """Write a tokenizer's files as they came, under their standard names."""
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def save_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    """Write tokenizer.json and its config, and the records of dropped ids and renamings."""
    folder.mkdir(parents=True, exist_ok=True)
    spec = json.dumps(tokenizer.to_spec(), ensure_ascii=False, separators=(",", ":"))
    (folder / "tokenizer.json").write_bytes(spec.encode())
    write_json(folder / CONFIG_FILE, _transformers_config(tokenizer))
    if tokenizer.dropped_ids:
        (folder / "dropped_ids.json").write_text(json.dumps(tokenizer.dropped_ids))
    if tokenizer.renamings:
        write_record(folder / RENAMINGS, tokenizer.renamings)


def _transformers_config(tokenizer: Tokenizer) -> Json:
    config = {"clean_up_tokenization_spaces": False, **tokenizer.config}
    config.setdefault(CLASS_KEY, GENERIC_CLASS)
    # transformers overwrites these parts of the file from the config, or from a class's defaults.
    normalizer, pre_tokenizer = tokenizer.normalizer or {}, tokenizer.pre_tokenizer or {}
    if "add_prefix_space" in pre_tokenizer:
        config["add_prefix_space"] = pre_tokenizer["add_prefix_space"]
    if normalizer.get("type") == "BertNormalizer":
        config["do_lower_case"] = normalizer["lowercase"]
        config["strip_accents"] = normalizer["strip_accents"]
        config["tokenize_chinese_chars"] = normalizer["handle_chinese_chars"]
    return dict(sorted(config.items()))
