"""The copy's files. Those that need no repair and hold nothing private keep their bytes."""

import json
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import Unreachable, fetch_files, resolve
from vocabsmith.inspection.repair.working_copy import WorkingCopy
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.model.files import is_licence
from vocabsmith.reading.decoding import read_text
from vocabsmith.reading.names import user_path
from vocabsmith.tokenizer.files import CONFIG_FILE, SIDE_CONFIG, SavedTokenizer, tokenizer_files
from vocabsmith.tokenizer.private import private_names, private_note, shareable

_OLDER_FILES = re.compile(
    r"vocab\.(json|txt)|merges\.txt|(source|target)\.spm|.+\.tiktoken"
    r"|(tokenizer|spiece|spm|sentencepiece|prophetnet|tiktoken)[\w.]*\.model"
)
_COMPANIONS = re.compile(r"(normalizer|dropped_ids)\.json|tokenization_\w+\.py")


def fetch_the_rest(name: str, snapshot: Path) -> None:
    """Download the files that a copy needs, beside those that vocabsmith reads."""
    # A snapshot's folder is named after its commit.
    with suppress(Unreachable):
        available = resolve(name, snapshot.name, "model").files
        fetch_files(name, snapshot.name, list(filter(_belongs, available)))


def _belongs(name: str) -> bool:
    is_read = _OLDER_FILES.fullmatch(name) or _COMPANIONS.fullmatch(name)
    return "/" not in name and bool(is_read or is_licence(name))


def source_files(path: Path, label: str) -> dict[str, Path]:
    """Return the files to copy: what vocabsmith reads, and what else transformers may."""
    # A copy has no model, so sentence-transformers' configs would serve nothing.
    files = {
        name: file
        for name, file in tokenizer_files(path, label).items()
        if "processor" in name or not SIDE_CONFIG.fullmatch(name)
    }
    if path.is_file() and path.name not in files:
        return files
    for file in sorted((path if path.is_dir() else path.parent).iterdir()):
        if file.is_file() and _belongs(file.name):
            files.setdefault(file.name, file)
    return files


def older_ids(files: dict[str, Path]) -> dict[str, int]:
    """Read vocab.json or vocab.txt. It is only evidence, so an unreadable one counts as none."""
    with suppress(VocabsmithError):
        if "vocab.json" in files:
            return {t: i for t, i in read_json(files["vocab.json"]).items() if type(i) is int}
        if "vocab.txt" in files:
            lines = re.split(r"\r?\n", read_text(files["vocab.txt"]))
            return {token: i for i, token in enumerate(lines) if token}
    return {}


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield a folder to fill. It becomes `target`, unless it stays empty or there is an error."""
    place = user_path(target).resolve()
    exists = place.exists()
    if exists and (not place.is_dir() or any(place.iterdir())):
        raise VocabsmithError(
            f"{target} exists already, and a repair overwrites nothing. Choose a new folder."
        )
    # An empty folder can be a mount point or the working folder, so it is filled, not replaced.
    draft = (place if exists else place.parent) / f".{uuid.uuid4().hex}"
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.mkdir()
    try:
        yield draft
        if exists:
            for file in list(draft.iterdir()):
                file.rename(place / file.name)
        elif any(draft.iterdir()):
            draft.rename(place)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_copy(
    copy: WorkingCopy, original: SavedTokenizer, files: dict[str, Path], folder: Path
) -> None:
    rewritten = _config_files(copy, original, files)
    if copy.spec != original.spec:
        rewritten["tokenizer.json"] = copy.spec
    for name in (name for name in files if name.endswith("config.json")):
        content = rewritten.get(name) or read_json(files[name])
        if private := private_names(content):
            rewritten[name] = shareable(content)
            copy.notes.append(private_note([f"{key[:100]} in {name}" for key in private]))
    outdated = _outdated(copy, original, files)
    for name in sorted({*files, *rewritten} - {*outdated}):
        (folder / name).parent.mkdir(exist_ok=True)
        if name in rewritten:
            write_json(folder / name, rewritten[name])
        elif name.endswith(".json") and json.detect_encoding(files[name].read_bytes()) != "utf-8":
            write_json(folder / name, read_json(files[name]))
            copy.record("encoding", f"Saved {name} as plain UTF-8, which the libraries need.")
        else:
            shutil.copyfile(files[name], folder / name)
    if outdated:
        copy.notes.append(
            f"Left out {', '.join(outdated)}, which may not match the repaired tokenizer.json."
        )


def _outdated(copy: WorkingCopy, original: SavedTokenizer, files: dict[str, Path]) -> list[str]:
    vocab, model = copy.model["vocab"], original.spec["model"]
    is_same = all(copy.model.get(key) == model.get(key) for key in ("vocab", "merges"))
    if is_same or (vocab == copy.older_ids and copy.model.get("merges") == model.get("merges")):
        return []
    return [name for name in files if _OLDER_FILES.fullmatch(name)]


def _config_files(
    copy: WorkingCopy, original: SavedTokenizer, files: dict[str, Path]
) -> dict[str, Json]:
    """Return the new content of the config files whose ids were corrected."""
    key = "added_tokens_decoder"
    if copy.saved.config.get(key) == original.config.get(key):
        return {}
    rewritten: dict[str, Json] = {}
    config = read_json(files[CONFIG_FILE]) if CONFIG_FILE in files else {}
    if key in config:
        rewritten[CONFIG_FILE] = config | {key: copy.saved.config[key]}
    if "added_tokens.json" in files:
        ids, before = dict(copy.listed), read_json(files["added_tokens.json"])
        rewritten["added_tokens.json"] = {token: ids[token] for token in before if token in ids}
    return rewritten
