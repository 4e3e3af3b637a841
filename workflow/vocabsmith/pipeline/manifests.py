"""Manifests: the hashes that jobs fill in, and what two of them say of an upgrade."""

from collections.abc import Iterator
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json, write_json

MANIFEST = "manifest.json"


def pending_hashes(inputs: Json) -> list[str]:
    """Return the key of each download, and the stand-in of each file that a job will hash."""
    return [file["pending"] for file in _corpus_files(inputs) if "pending" in file]


def fill_in_hashes(inputs: Json, files: list[Path]) -> None:
    """Put the hashes that jobs found into a manifest's `inputs`, in place."""
    hashes: Json = {}
    for found in files:
        # A download has only its own hash, in the folder that is named by its key.
        is_listing = found.suffix == ".json"
        hashes |= read_json(found) if is_listing else {found.parent.name: found.read_text()}
    for file in _corpus_files(inputs):
        if pending := file.pop("pending", None):
            file["sha256"] = hashes[pending]


def add_file_hashes(manifest: Path, hashes: dict[str, str]) -> None:
    """List the SHA-256 of every other file of a result in its manifest."""
    others = sorted(hashes.keys() - {MANIFEST}, key=Path)
    write_json(manifest, read_json(manifest) | {"files": {name: hashes[name] for name in others}})


def earlier_release(earlier: Path, later: Path) -> str | None:
    """Return the version of vocabsmith that made `earlier`, if an upgrade may be all that differs.

    That is so if `later` has another version, or the same settings and inputs.
    """
    try:
        old, new = (read_json(folder / MANIFEST) for folder in (earlier, later))
        release = str(old["libraries"]["vocabsmith"])
        is_same_request = all(old[key] == new[key] for key in ("settings", "inputs"))
        return release if is_same_request or release != new["libraries"]["vocabsmith"] else None
    except (VocabsmithError, KeyError):
        return None


def lineage(inputs: Json) -> Iterator[Json]:
    """Yield a manifest's inputs, and those of each entry that is its base or that it adopts."""
    yield inputs
    for other in (inputs.get("base"), inputs.get("adopted")):
        if other and "entry" in other:
            yield from lineage(other["inputs"])


def _corpus_files(inputs: Json) -> Iterator[Json]:
    corpora = (corpus for part in lineage(inputs) for corpus in part["corpora"].values())
    return (file for corpus in corpora for file in corpus.get("files", ()))
