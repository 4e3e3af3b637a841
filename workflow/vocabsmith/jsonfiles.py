"""JSON files, read with clear errors and written the same way every time."""

import json
from pathlib import Path
from typing import Any, TypeAlias

from vocabsmith.errors import VocabsmithError

Json: TypeAlias = dict[str, Any]


def read_json(path: Path) -> Json:
    """The object in a file saved as UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise VocabsmithError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise VocabsmithError(
            f"{path} is not valid JSON: {error}. Save or download the file again."
        ) from None
    if not isinstance(content, dict):
        raise VocabsmithError(f"{path} must hold a JSON object, {{...}}. Is it the right file?")
    return content


def write_json(path: Path, content: Any) -> None:
    path.write_bytes(json.dumps(content, ensure_ascii=False, indent=2).encode() + b"\n")
