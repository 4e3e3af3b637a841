"""A finished folder in the store. Its seal lists every file's checksum, and readers check them."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from xxhash import xxh3_64

from vocabsmith.cache.folders import SEAL, Results
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json

FACTS = "facts.json"


class DamagedEntry(VocabsmithError):
    pass


class Stored:
    def __init__(self, seal: Path) -> None:
        self._root = seal.parent
        self._verified: set[str] = set()

    @cached_property
    def facts(self) -> Json:
        """What the job returned."""
        facts: Json = json.loads(self.path(FACTS).read_bytes())
        return facts

    def path(self, name: str = "") -> Path:
        """A file or folder of this entry, checked against the seal."""
        names = [name] if name in self._checksums else self._names_under(name)
        for unchecked in (name for name in names if name not in self._verified):
            file = self._root / unchecked
            if not file.is_file() or checksum(file) != self._checksums[unchecked]:
                raise self._damaged(file)
            self._verified.add(unchecked)
        if not names:
            raise self._damaged(self._root / SEAL)
        return self._root / name

    def _names_under(self, folder: str) -> list[str]:
        return [name for name in self._checksums if not folder or name.startswith(f"{folder}/")]

    @cached_property
    def _checksums(self) -> dict[str, str]:
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            seal = json.loads((self._root / SEAL).read_bytes())
            if seal == _seal(seal["files"]):
                return dict(seal["files"])
        raise self._damaged(self._root / SEAL)

    def _damaged(self, file: Path) -> DamagedEntry:
        (self._root / SEAL).unlink(missing_ok=True)
        return DamagedEntry(
            f"The cached file {file} is damaged or missing. Its entry is now marked as unfinished: "
            "run the same command again to rebuild it."
        )


@contextmanager
def building(results: Results, seal: Path) -> Iterator[Path]:
    """An empty folder to fill. It becomes the entry, whole, only if the block succeeds."""
    scratch = results.new_scratch()
    draft = scratch / "entry"
    try:
        draft.mkdir()
        yield draft
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        checksums = {path.relative_to(draft).as_posix(): checksum(path) for path in files}
        (draft / SEAL).write_text(json.dumps(_seal(checksums)))
        swap_in(draft, seal.parent, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def swap_in(draft: Path, target: Path, scratch: Path) -> None:
    """Put `draft` at `target`. What was there moves into `scratch`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        target.rename(scratch / "replaced")
    draft.rename(target)


def _seal(checksums: dict[str, str]) -> Json:
    return {"files": checksums, "check": xxh3_64(json.dumps(checksums).encode()).hexdigest()}


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_64).hexdigest()
