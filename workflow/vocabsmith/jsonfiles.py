"""JSON files: the user's, read with clear errors, and the typed records that jobs exchange."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec

from vocabsmith.errors import VocabsmithError, unreadable

Json: TypeAlias = dict[str, Any]
"""The content of a file whose format is not ours to type, such as tokenizer.json."""
Record = TypeVar("Record")


def read_json(path: Path) -> Json:
    """Read the object in a file of UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    try:
        saved = path.read_bytes()
        if saved.startswith(b"version https://git-lfs"):
            raise VocabsmithError(
                f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`."
            )
        content = json.loads(saved)
    except OSError as error:
        raise unreadable(path, error) from None
    except (ValueError, RecursionError) as error:
        raise VocabsmithError(
            f"{path} is not valid JSON: {error}. Save or download the file again."
        ) from None
    if not isinstance(content, dict):
        raise VocabsmithError(f"{path} must hold a JSON object, {{...}}. Is it the right file?")
    return content


def write_json(path: Path, content: Any) -> None:
    path.write_bytes(json.dumps(content, ensure_ascii=False, indent=2).encode() + b"\n")


def serialized(record: Any, *, sort_keys: bool = False) -> str:
    """Turn plain values, dataclasses, paths and sections of the config into JSON."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        return str(value) if isinstance(value, Path) else value.model_dump(exclude_defaults=True)

    return json.dumps(record, default=plain, sort_keys=sort_keys)


def write_record(path: Path, record: Any) -> None:
    path.write_text(serialized(record))


def read_record(path: Path, kind: type[Record]) -> Record:
    # msgspec's own parser refuses NaN, and the lone surrogates that a file's name can hold.
    content = json.loads(path.read_bytes())
    return msgspec.convert(content, kind, dec_hook=lambda custom, value: custom(value))
