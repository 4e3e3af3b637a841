"""Put results in their folders. Nothing is deleted or overwritten unless vocabsmith wrote it.

A folder lists what was published, with checksums, and holds a marker named after the job that
filled it. That marker is the job's only output, so Snakemake leaves the old result in place for
as long as the new one is being made.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path

from vocabsmith.jsonfiles import read_record
from vocabsmith.pipeline.manifests import MANIFEST, add_file_hashes, earlier_release
from vocabsmith.pipeline.store import (
    KEY,
    LISTING,
    TIMESTAMP,
    checksum,
    file_status,
    sha256_of,
    write_atomically,
)
from vocabsmith.threads import in_threads

MARKER, CLAIM, TABLE = ".published-", ".claim", "summary.csv"
INDEX_FILES = ("index.html", TABLE)
_PREVIOUS, _OUTDATED, _INCOMING = "previous", "OUTDATED.txt", ".incoming-"
_IDS = re.compile(r"tokenizer/tokenizer\.json|(tokens|datasets)/.*\.(bin|idx|arrow)$")
_OUTDATED_TEXT = (
    b"The latest run has not produced this result. What is here, or in previous/, comes from an "
    b"earlier config or earlier inputs.\n"
)


@dataclass(frozen=True)
class Published:
    """A result's folder, its previous/, or the folder of all results."""

    folder: Path

    def publish(self, items: Mapping[str, Path]) -> list[str]:
        """Replace what was published. Returns what the user has to be told of the old."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for abandoned in (*self._named_by_key(_INCOMING), *self._previous._named_by_key(_INCOMING)):
            shutil.rmtree(abandoned, ignore_errors=True)
        # Inside the folder, which may be a link to another file system.
        incoming = self.folder / f"{_INCOMING}{uuid.uuid4().hex[:20]}"
        try:
            listing = _copied(items, incoming)
            # All of the old goes before any of the new comes, so that a kill cannot mix them.
            # Meanwhile previous/ has it whole.
            news = self.set_aside()
            wanted = top_level(listing) + ([] if self._listing() else [LISTING])
            news += self._clear(wanted, self._unchanged())
            write_atomically(self.folder / LISTING, json.dumps(listing))
            for name in top_level(listing):
                (incoming / name).rename(self.folder / name)
        finally:
            shutil.rmtree(incoming, ignore_errors=True)
        self._drop_outdated_note()
        return news + (self._retire_previous() if self.has_passed else [])

    def set_aside(self) -> list[str]:
        """Move a good result to previous/, where nothing loads it by mistake. At every instant,
        one of the two places has all of it."""
        if not self.has_passed:
            return []
        previous, unchanged, news = self._previous, self._unchanged(), []
        # What a kill has left of a result must not take the place of a whole one.
        is_whole = all((self.folder / name).exists() for name in self._listing())
        if is_whole or not previous.has_passed:
            news += self._retire_previous()
            taken = [f"{_PREVIOUS}/{name}" for name in (LISTING, *unchanged)]
            news += self._rescue(taken if previous.folder.is_dir() else [_PREVIOUS])
            write_atomically(previous.folder / LISTING, json.dumps(self._listing()))
            for name, file in _named_files(
                {name: self.folder / name for name in unchanged}
            ).items():
                _link(file, _with_parent(previous.folder / name))
        news += self._clear([], unchanged)
        (self.folder / LISTING).unlink()
        return news

    def withdraw(self) -> None:
        """Delete whatever is still as it was published."""
        if self._listing():
            self._delete(self._unchanged())

    def _remove(self) -> None:
        """Withdraw the result and forget it. The folder stays if the user has files in it."""
        if self._listing():
            self.withdraw()
            (self.folder / LISTING).unlink()
        with suppress(OSError):
            self.folder.rmdir()

    def mark_outdated(self) -> None:
        """Say in the folder that what it holds is not this run's result."""
        self._drop_markers()
        if self._listing() and not os.path.lexists(self.folder / _OUTDATED):
            (self.folder / _OUTDATED).write_bytes(_OUTDATED_TEXT)

    def timestamps(self) -> set[Path]:
        """Snakemake's own files in the published folders."""
        folders = {folder for name in self._listing() for folder in Path(name).parents}
        return set(filter(Path.exists, (self.folder / folder / TIMESTAMP for folder in folders)))

    @property
    def has_passed(self) -> bool:
        return "tokenizer" in top_level(self._listing())

    @property
    def is_intact(self) -> bool:
        """Whether something was published here, and all of it is still as it was."""
        listing = self._listing()
        return bool(listing) and all(_matches(self.folder / n, *listing[n]) for n in listing)

    def has_users_files(self, item: Path) -> bool:
        """Whether a path in this folder is or holds a file that the user added or changed."""
        folders = (self, self._previous)
        listed = {one.folder / n: found for one in folders for n, found in one._listing().items()}
        own = {self.folder / _OUTDATED, *(one.folder / LISTING for one in folders)}
        own.update(self._named_by_key(MARKER))
        files = (file for file in _files(item) if os.path.lexists(file) and file not in own)
        return not all(file in listed and _matches(file, *listed[file]) for file in files)

    @property
    def _previous(self) -> "Published":
        return Published(self.folder / _PREVIOUS)

    def _retire_previous(self) -> list[str]:
        """Delete previous/, unless it has ids that the user did not ask to change."""
        previous = self._previous
        if not previous._listing():
            return []
        if previous._ids() != self._ids() and (
            release := earlier_release(previous.folder, self.folder)
        ):
            kept = self._free("before-upgrade")
            previous.folder.rename(kept)
            return [
                f"{self.folder} now has other ids than vocabsmith {release} gave it. A model may "
                f"have been trained on those, so the earlier result is kept in {kept}. The "
                "changelog names the settings that give its ids again."
            ]
        previous._remove()
        return []

    def _ids(self) -> dict[str, str]:
        """The checksums of the files that decide ids or hold them."""
        return {name: digest for name, (_, digest) in self._listing().items() if _IDS.match(name)}

    def _unchanged(self) -> list[str]:
        return list(filter(self._is_unchanged, top_level(self._listing())))

    def _clear(self, wanted: list[str], unchanged: list[str]) -> list[str]:
        """Delete what is `unchanged`. The rest of what was published, and `wanted`, is rescued."""
        self._delete(unchanged)
        return self._rescue({*top_level(self._listing()), *wanted})

    def _delete(self, names: list[str]) -> None:
        self._drop_markers()
        # A folder is renamed first, so that nobody finds it half deleted.
        (trash := self.folder / f"{_INCOMING}{uuid.uuid4().hex[:20]}").mkdir()
        for name in names:
            (self.folder / name).rename(trash / name)
        shutil.rmtree(trash)

    def _rescue(self, names: Iterable[str]) -> list[str]:
        edited = self._free("edited")
        present = sorted(name for name in names if os.path.lexists(self.folder / name))
        for name in present:
            (edited / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).rename(edited / name)
        places = ", ".join(str(edited / name) for name in present)
        note = f"Files that vocabsmith did not write were in the way. They are now in {places}."
        return [note] if present else []

    def _free(self, stem: str) -> Path:
        places = (self.folder / f"{stem}-{number}" for number in count(1))
        return next(place for place in places if not os.path.lexists(place))

    def _is_unchanged(self, name: str) -> bool:
        listing = self._listing()
        with suppress(OSError, KeyError):
            return all(
                not file.is_symlink()
                and listing[file.relative_to(self.folder).as_posix()][1] == checksum(file)
                for file in _files(self.folder / name)
            )
        return False

    def _listing(self) -> dict[str, tuple[list[int], str]]:
        """Read the list of published files, each with its size and time, and its checksum."""
        with suppress(OSError, ValueError):
            return read_record(self.folder / LISTING, dict[str, tuple[list[int], str]])
        return {}

    def _drop_outdated_note(self) -> None:
        if (note := self.folder / _OUTDATED).is_file() and note.read_bytes() == _OUTDATED_TEXT:
            note.unlink()

    def _drop_markers(self) -> None:
        for marker in self._named_by_key(MARKER):
            marker.unlink()

    def _named_by_key(self, prefix: str) -> list[Path]:
        found = self.folder.glob(f"{prefix}*")
        return [path for path in found if re.fullmatch(KEY, path.name.removeprefix(prefix))]


def _matches(file: Path, stamp: list[int], expected: str) -> bool:
    """Whether a file is as it was listed. It is read only if its size or its time has changed."""
    with suppress(OSError):
        return file_status(file)[:2] == stamp or checksum(file) == expected
    return False


def top_level(names: Iterable[str]) -> list[str]:
    """The first part of each path, once."""
    return sorted({name.partition("/")[0] for name in names} - {"", ".", ".."})


def _copied(items: Mapping[str, Path], folder: Path) -> dict[str, tuple[list[int], str]]:
    """Copy the items into a folder, put their hashes in its manifest, and return its listing."""
    files = _named_files(items)

    def work(task: tuple[str, bool]) -> str | None:
        name, is_hashing = task
        if is_hashing:
            return sha256_of(files[name])
        # Never a link, so that editing a result cannot damage the cache.
        shutil.copyfile(files[name], _with_parent(folder / name))
        return None

    # A file is hashed beside being copied, as one may be most of a result.
    hashes = list(filter(None, in_threads(work, product(files, (True, False)))))
    if MANIFEST in items:
        add_file_hashes(folder / MANIFEST, dict(zip(files, hashes, strict=True)))
    return {
        name: (file_status(folder / name)[:2], checksum(folder / name)) for name in sorted(files)
    }


def _named_files(items: Mapping[str, Path]) -> dict[str, Path]:
    """Return each file of the items, by its published name. A later item replaces an earlier."""
    return {
        Path(name, file.relative_to(item)).as_posix(): file
        for name, item in items.items()
        for file in _files(item)
    }


def _with_parent(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _link(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)  # Some file systems have no links.


def _files(item: Path) -> list[Path]:
    found = [item, *item.rglob("*")] if item.is_dir() else [item]
    found = [path for path in found if path.name not in (TIMESTAMP, CLAIM)]
    return sorted(path for path in found if path.is_symlink() or not path.is_dir())
