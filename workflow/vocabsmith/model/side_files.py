"""The files that travel with a model: all of them, unless they hold the base's ids."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.model.configs import unfamiliar_id_notes
from vocabsmith.model.files import names_in, side_file_names
from vocabsmith.model.id_fields import id_fields
from vocabsmith.reading.decoding import read_text
from vocabsmith.tokenizer.chat import chat_templates
from vocabsmith.tokenizer.id_map import NO_ID, new_names, result_ids
from vocabsmith.tokenizer.renaming import renamed_in
from vocabsmith.tokenizer.tokenizer import Tokenizer

TEMPLATE_FILES = ("chat_template.jinja", "chat_template.json", "additional_chat_templates/")
# A larger text beside a model is more likely someone's corpus than a setting.
_MOST_BYTES = 1_000_000


def carry_side_files(source: Path, target: Path, base: Tokenizer, result: Tokenizer) -> list[str]:
    """Returns a note for each file that was left out or may be stale."""
    notes, templates, names = [], chat_templates(result.config), new_names(base, result)
    has_new_templates = not has_same_templates(base, result)
    for name in side_file_names(names_in(source)):
        if has_new_templates and name.startswith(TEMPLATE_FILES):
            continue
        if reason := reason_to_leave(source, name, base):
            notes.append(f"{name} is left out of the model's folder: {reason}.")
            continue
        (target / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source / name, target / name)
        if content := settings_in(source, name):
            notes += _renumber(content, target / name, base, result)
        elif names and name.endswith(".jinja"):
            text = renamed_in(read_text(source / name).text, names, is_text=True)
            (target / name).write_bytes(text.encode())
    # Processors read their templates from these files, not from the tokenizer's config.
    for name, template in templates.items() if has_new_templates else ():
        file = TEMPLATE_FILES[0] if name == "default" else f"{TEMPLATE_FILES[2]}{name}.jinja"
        (target / file).parent.mkdir(exist_ok=True)
        (target / file).write_bytes(template.encode())
    return notes


def has_same_templates(base: Tokenizer, result: Tokenizer) -> bool:
    """Whether the chat templates are the base's, apart from the names of tokens."""
    expected = renamed_in(base.config, new_names(base, result))
    return chat_templates(expected) == chat_templates(result.config)


def reason_to_leave(source: Path, name: str, base: Tokenizer) -> str | None:
    """A folder holds a part with its own weights or vocabulary, and is carried whole."""
    path = source / name
    if "/" in name or name.startswith(TEMPLATE_FILES):
        return None
    if path.stat().st_size > _MOST_BYTES:
        return "it is too large to be a setting. Copy it yourself if it holds no token ids"
    if (ids := settings_in(source, name)).get("vocab_size") and "processor" not in name:
        return "it states the base's vocab_size"
    if not ids:
        lines = path.read_bytes().decode(errors="replace").splitlines()
        ids = {line: number for number, line in enumerate(lines)}
    matching = sum(token in base.ids and base.ids[token] == ids[token] for token in ids)
    if 2 * matching > max(len(ids), 4):
        return "it lists the base's tokens by their old ids"
    return None


def settings_in(folder: Path, name: str) -> Json:
    """Empty unless the file is a JSON object beside the model, whose ids are the model's."""
    if "/" not in name and name.endswith(".json"):
        with suppress(VocabsmithError):
            return read_json(folder / name)
    return {}


def _renumber(content: Json, path: Path, base: Tokenizer, result: Tokenizer) -> list[str]:
    notes = unfamiliar_id_notes(content, path.name, base, result)
    moved, before = result_ids(base, result).tolist(), json.dumps(content)

    def new_id(old: int) -> int | None:
        return old if old >= len(base) else None if moved[old] == NO_ID else moved[old]

    for field in list(id_fields(content)):
        if any(new_id(old) is None for entry in field.entries for old in entry):
            notes.append(f"{field.name} in {path.name} named a token that is gone.")
        field.renumber(new_id)
    content = renamed_in(content, new_names(base, result))
    if json.dumps(content) != before:
        write_json(path, content)
    return notes
