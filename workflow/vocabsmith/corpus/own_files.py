"""Tell the files that vocabsmith wrote from the user's, so that no search sweeps them in."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from vocabsmith.pipeline.store import published_names

_SAVED_FILE = re.compile(
    r"(tokenizer|special_tokens_map|added_tokens|dropped_ids|renamings|modules|config|\w+_config"
    r"|config_\w+|[\w.]+\.index)\.json|.*\.(safetensors|jinja)"
)


def users_files(paths: Iterable[Path], top: Path) -> list[Path]:
    """Keep the user's files among `paths`, which were found in or below the folder `top`.

    Whoever names a folder inside a result, such as its dataset, gets what is there.
    """

    @cache
    def published(folder: Path) -> set[str]:
        """List what this folder, or one above it, has published, as paths from here."""
        own = published_names(folder)
        if own or published_names(folder / "previous"):
            own |= {"OUTDATED.txt"}
        if folder == top or folder == folder.parent:
            return own
        above, prefix = published(folder.parent), f"{folder.name}/"
        # A published folder goes there whole, if one of its files was edited.
        if re.fullmatch(r"edited-\d+", folder.name):
            return own | above | published_names(folder.parent / "previous")
        return own | {name.removeprefix(prefix) for name in above if name.startswith(prefix)}

    return [path for path in paths if not (path.name in published(path.parent) or _is_saved(path))]


def _is_saved(path: Path) -> bool:
    """Whether a file is part of a saved tokenizer or model, such as `Draft.save` writes."""
    is_card = path.name == "README.md"
    if not (is_card or _SAVED_FILE.fullmatch(path.name)):
        return False
    with suppress(OSError):
        is_beside = path.with_name("tokenizer_config.json").is_file()
        return is_beside and (not is_card or b"made with vocabsmith" in path.read_bytes())
    return False
