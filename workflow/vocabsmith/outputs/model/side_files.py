"""The files that travel with a model: those that its loaders read, and its licence."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.model.files import (
    CONFIG,
    GENERATION_CONFIG,
    MODULE_FOLDER,
    MODULES,
    is_licence,
    is_replaced,
    names_in,
    side_file_names,
)
from vocabsmith.model.id_fields import Declared
from vocabsmith.model.stored_ids import with_new_ids
from vocabsmith.outputs.model.modules import modules_of, with_new_size
from vocabsmith.reading.decoding import read_text
from vocabsmith.tokenizer.chat import chat_templates
from vocabsmith.tokenizer.id_map import new_names
from vocabsmith.tokenizer.private import private_names, private_note, shareable
from vocabsmith.tokenizer.renaming import renamed_in
from vocabsmith.tokenizer.tokenizer import Tokenizer

TEMPLATE_FILES = ("chat_template.jinja", "chat_template.json", "additional_chat_templates/")
_MOST_NAMED = 20


def side_files_in(folder: Path) -> list[str]:
    """Return the side files, without those in a folder that is only named like a module."""
    modules = {module.path for module in modules_of(folder)}
    return [
        name
        for name in side_file_names(names_in(folder))
        if (part := name.rpartition("/")[0]) in modules or not MODULE_FOLDER.fullmatch(part)
    ]


def edited_side_files(
    source: Path, base: Tokenizer, result: Tokenizer, rows: int, declared: Declared
) -> dict[str, Path | Json | str]:
    """Return what each side file becomes: a file to copy, settings, or a template."""
    files: dict[str, Path | Json | str] = {}
    names, has_new_templates = new_names(base, result), not has_same_templates(base, result)
    for name in side_files_in(source):
        if has_new_templates and name.startswith(TEMPLATE_FILES):
            continue
        files[name] = source / name
        if stated := settings_in(source, name):
            content = shareable(stated)
            if has_model_ids(name):
                content = renamed_in(with_new_ids(content, name, base, result, declared), names)
                content = with_new_size(content, name, source, rows)
            if has_new_templates:
                content.pop("chat_template", None)
            if json.dumps(content) != json.dumps(stated):
                files[name] = content
        elif names and name.endswith(".jinja"):
            files[name] = renamed_in(read_text(source / name), names, is_text=True)
    # Processors read their templates from these files, not from the tokenizer's config.
    for name, template in chat_templates(result.config).items() if has_new_templates else ():
        file = TEMPLATE_FILES[0] if name == "default" else f"{TEMPLATE_FILES[2]}{name}.jinja"
        files[file] = template
    return files


def write_side_files(files: dict[str, Path | Json | str], target: Path) -> None:
    for name, content in files.items():
        (target / name).parent.mkdir(exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, target / name)
        elif isinstance(content, str):
            (target / name).write_bytes(content.encode())
        else:
            write_json(target / name, content)


def left_behind_notes(source: Path, available: Sequence[str]) -> list[str]:
    """Return a note on the base's files that are not copied. A whole folder is named once."""
    carried = set(side_files_in(source))
    entered = {name.partition("/")[0] for name in carried}
    left = dict.fromkeys(
        name if name.partition("/")[0] in entered else "".join(name.partition("/")[:2])
        for name in available
        if not (name in carried or is_replaced(name))
    )
    listed, more = ", ".join(list(left)[:_MOST_NAMED]), len(left) - _MOST_NAMED
    listed += f" and {more:,} more" * (more > 0)
    note = f"These files of the base stayed behind, as no loader reads them: {listed}."
    return [note] if left else []


def private_notes(source: Path) -> list[str]:
    """Return a note on the private settings that were left out of the configs.

    `_name_or_path` is not worth one: transformers writes it, and never reads it.
    """
    files = [name for name in (CONFIG, GENERATION_CONFIG) if (source / name).is_file()]
    found = [
        f"{key[:100]} in {name}"
        for name in [*files, *side_files_in(source)]
        for key in private_names(settings_in(source, name))
        if not key.endswith("_name_or_path")
    ]
    return [private_note(found)] if found else []


def has_same_templates(base: Tokenizer, result: Tokenizer) -> bool:
    """Return whether the chat templates are the base's, apart from the names of tokens."""
    expected = renamed_in(base.config, new_names(base, result))
    return chat_templates(expected) == chat_templates(result.config)


def settings_in(folder: Path, name: str) -> Json:
    """Return a config's content; nothing for a licence, a list or another vocabulary."""
    is_config = name.endswith("config.json") or ("/" not in name and name.endswith(".json"))
    return (
        read_json(folder / name) if is_config and name != MODULES and not is_licence(name) else {}
    )


def has_model_ids(name: str) -> bool:
    """Return whether a file's ids are the model's, and not those of a second tokenizer."""
    return "/" not in name or bool(MODULE_FOLDER.fullmatch(name.partition("/")[0]))
