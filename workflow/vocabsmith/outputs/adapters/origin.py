"""Tell whether an adapter was trained on this base. Models of one shape take each other's."""

import re
from itertools import zip_longest
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.adapters.adapter import CONFIG, of_another_base
from vocabsmith.reading.names import user_path
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

_IN_HUB_CACHE = re.compile(r".*models--[^/]*--([^/]*)/snapshots/.*")
_NAME_KEY = "base_model_name_or_path"


def require_named_base(config: Json, label: str, base: str, advice: str = "") -> None:
    """Raise if the adapter names another model than `base`, which is a Hub id or a folder."""
    if not (stated := str(config.get(_NAME_KEY) or "")):
        return
    folders = [user_path(name) for name in (stated, base)]
    if all(map(Path.is_dir, folders)) and not _IN_HUB_CACHE.match(stated):
        is_same = folders[0].samefile(folders[1])
    else:
        is_same = _model_name(stated) == _model_name(base)
    if not is_same:
        raise VocabsmithError(
            f"{label} is an adapter of {stated[:200]}, and the base is {base}. {advice}If those "
            f"are the same model, correct {_NAME_KEY} in its {CONFIG}. If not, change the base."
        )


def require_same_tokens(folder: Path, label: str, base: Tokenizer) -> None:
    """Raise if a trainer saved a tokenizer beside the adapter, and its ids are not the base's."""
    if not (folder / "tokenizer.json").is_file():
        return
    pairs = zip_longest(load_tokenizer(folder, label).tokens, base.tokens)
    for token_id, (own, expected) in enumerate(pairs):
        if own != expected:
            evidence = f"its tokenizer has {own!r} at id {token_id:,}, and the base {expected!r}"
            raise of_another_base(label, evidence)


def _model_name(name: str) -> str:
    """Return the part of a Hub id or a path that a copy or a mirror of the model shares."""
    parts = re.split(r"[/\\]", _IN_HUB_CACHE.sub(r"\1", name).rstrip("/\\").casefold())
    # Many models lie in a folder with such a name, and those of vocabsmith do.
    is_generic = re.fullmatch(r"model|final|best|merged|checkpoint-\d+", parts[-1])
    return "/".join(parts[-2:] if is_generic else parts[-1:])
