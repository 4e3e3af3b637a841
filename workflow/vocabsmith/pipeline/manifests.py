"""A manifest is planned. The hashes that only jobs know are filled in when it is written."""

from collections.abc import Iterator
from pathlib import Path

from vocabsmith.jsonfiles import Json, read_json


def pending_hashes(inputs: Json, kind: str) -> list[str]:
    """`kind` is "download" or "stand_in"."""
    return list(dict.fromkeys(file[kind] for file in _corpus_files(inputs) if kind in file))


def fill_in_hashes(inputs: Json, of_downloads: list[Path], of_files: list[Path]) -> None:
    hashes = {file.parent.name: file.read_text() for file in of_downloads}
    for listing in of_files:
        hashes |= read_json(listing)
    for file in _corpus_files(inputs):
        if pending := file.pop("download", None) or file.pop("stand_in", None):
            file["sha256"] = hashes[pending]


def _corpus_files(inputs: Json) -> Iterator[Json]:
    """Those of an entry that is the base too."""
    for corpus in inputs["corpora"].values():
        yield from corpus.get("files", ())
    for other in (inputs.get("base"), inputs.get("adopted")):
        if other and "entry" in other:
            yield from _corpus_files(other["inputs"])
