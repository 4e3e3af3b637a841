"""Find a tokenizer by the name that a user gives: a path, or a Hub id."""

import re
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import Repository, Unreachable, fetch_files, resolve
from vocabsmith.model.files import model_file_names
from vocabsmith.tokenizer.files import tokenizer_file_names

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def may_be_hub_id(name: str) -> bool:
    return _HUB_ID.fullmatch(name) is not None and not name.endswith((".json", ".txt"))


def locate(name: str | Path, revision: str = "main", *, weights: bool = False) -> Path:
    """A local folder or file, downloaded if need be."""
    path = Path(name).expanduser()
    if path.exists():
        return path
    if isinstance(name, Path) or not may_be_hub_id(name):
        raise VocabsmithError(f"There is no file or folder {str(name)!r}. Check the path.")
    try:
        repository = resolve(name, revision, "model")
    except Unreachable:
        if (cached := cached_repository(name, revision)) is None:
            raise
        repository = cached
    names = tokenizer_file_names(repository.files, name)
    names += model_file_names(repository.files, name) if weights else []
    return fetch_files(name, repository.commit, names)


def cached_repository(name: str, revision: str) -> Repository | None:
    """What Hugging Face's own cache holds of a model, for use without a network."""
    from huggingface_hub import try_to_load_from_cache

    for probe in ("tokenizer.json", "vocab.json", "vocab.txt"):
        if isinstance(found := try_to_load_from_cache(name, probe, revision=revision), str):
            folder = Path(found).parent
            files = (file for file in folder.rglob("*") if file.is_file())
            return Repository(
                folder.name, sorted(f.relative_to(folder).as_posix() for f in files), None
            )
    return None
