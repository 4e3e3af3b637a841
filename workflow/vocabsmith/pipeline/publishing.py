"""Put results in their folders. Nothing is deleted or overwritten unless vocabsmith wrote it.

A folder lists what was published, with checksums, and holds a marker named after the job that
filled it. Snakemake deletes only that marker, never a result.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from vocabsmith.cache.store import KEY, checksum, file_status, write_atomically
from vocabsmith.jsonfiles import read_record

MARKER, TABLE = ".published-", "summary.csv"
_PREVIOUS, _OUTDATED, _LISTING, _INCOMING = "previous", "OUTDATED.txt", ".files.json", ".incoming-"
_TIMESTAMP = ".snakemake_timestamp"
_OUTDATED_TEXT = (
    b"The latest run has not produced this result. What is here, or in previous/, comes from an "
    b"earlier config or earlier inputs.\n"
)


def moved_note(moved: list[Path]) -> str | None:
    places = ", ".join(map(str, moved))
    return (
        places and f"Files that vocabsmith did not write were in the way. They are now in {places}."
    )


@dataclass(frozen=True)
class Published:
    """A result's folder, its previous/, or the folder of all results."""

    folder: Path

    def publish(self, items: Mapping[str, Path]) -> list[Path]:
        """Replace what was published. Returns where the user's files went that were in the way."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for abandoned in self._named_by_key(_INCOMING):
            shutil.rmtree(abandoned, ignore_errors=True)
        # Inside the folder, which may be a link to another file system.
        incoming = self.folder / f"{_INCOMING}{uuid.uuid4().hex[:20]}"
        try:
            for name, source in items.items():
                _copy(source, incoming / name)
            listing = {
                file.relative_to(incoming).as_posix(): [file_status(file)[:2], checksum(file)]
                for file in _files(incoming)
            }
            # All of the old goes before any of the new comes, so that a kill cannot mix them.
            wanted = _tops(listing) + ([] if self._listing() else [_LISTING])
            moved = self._move_out(wanted, incoming / ".replaced")
            write_atomically(self.folder / _LISTING, json.dumps(listing))
            for name in _tops(listing):
                (incoming / name).rename(self.folder / name)
        finally:
            shutil.rmtree(incoming, ignore_errors=True)
        if (note := self.folder / _OUTDATED).is_file() and note.read_bytes() == _OUTDATED_TEXT:
            note.unlink()
        return moved

    def set_aside(self) -> list[Path]:
        """Move a good result to previous/, where nothing loads it by mistake."""
        if not self.has_passed:
            return []
        self.remove_previous()
        previous = self.folder / _PREVIOUS
        taken = [f"{_PREVIOUS}/{name}" for name in (_LISTING, *_tops(self._listing()))]
        moved = self._rescue(taken if previous.is_dir() else [_PREVIOUS])
        moved += self._move_out([], previous)
        (self.folder / _LISTING).rename(previous / _LISTING)
        return moved

    def remove_previous(self) -> None:
        if (previous := Published(self.folder / _PREVIOUS))._listing():
            previous.withdraw()
            (previous.folder / _LISTING).unlink()
            with suppress(OSError):
                previous.folder.rmdir()

    def withdraw(self) -> None:
        """Delete whatever is still as it was published."""
        self._drop_markers()
        for name in filter(self._is_unchanged, _tops(self._listing())):
            item = self.folder / name
            shutil.rmtree(item) if item.is_dir() else item.unlink(missing_ok=True)

    def mark_outdated(self) -> None:
        self._drop_markers()
        if self._listing() and not os.path.lexists(self.folder / _OUTDATED):
            (self.folder / _OUTDATED).write_bytes(_OUTDATED_TEXT)

    @property
    def has_passed(self) -> bool:
        return "tokenizer" in _tops(self._listing())

    def earliest_time(self) -> int | None:
        """When the first of its files was written; None if any is missing or was changed."""
        times = []
        with suppress(OSError, ValueError):
            for name, (stamp, expected) in self._listing().items():
                status = file_status(file := self.folder / name)
                # Copying a folder changes its times, and nothing else.
                if status[:2] != stamp and checksum(file) != expected:
                    return None
                times.append(status[1])
            return min(times)
        return None

    def _move_out(self, wanted: list[str], target: Path) -> list[Path]:
        """What is as published goes to `target`; the rest of it, and of `wanted`, is rescued."""
        self._drop_markers()
        published = _tops(self._listing())
        unchanged = list(filter(self._is_unchanged, published))
        moved = self._rescue(name for name in {*published, *wanted} if name not in unchanged)
        target.mkdir(exist_ok=True)
        for name in unchanged:
            (self.folder / name).rename(target / name)
        return moved

    def _rescue(self, names: Iterable[str]) -> list[Path]:
        places = (self.folder / f"edited-{number}" for number in count(1))
        edited = next(place for place in places if not os.path.lexists(place))
        present = sorted(name for name in names if os.path.lexists(self.folder / name))
        for name in present:
            (edited / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).rename(edited / name)
        return [edited / name for name in present]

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
        """By file: its size and time, and its checksum."""
        with suppress(OSError, ValueError):
            return read_record(self.folder / _LISTING, dict[str, tuple[list[int], str]])
        return {}

    def _drop_markers(self) -> None:
        for marker in self._named_by_key(MARKER):
            marker.unlink()

    def _named_by_key(self, prefix: str) -> list[Path]:
        found = self.folder.glob(f"{prefix}*")
        return [path for path in found if re.fullmatch(KEY, path.name.removeprefix(prefix))]


def _tops(names: Iterable[str]) -> list[str]:
    return sorted({name.partition("/")[0] for name in names} - {"", ".", ".."})


def _copy(source: Path, target: Path) -> None:
    """Never a link, so that editing a result cannot damage the cache."""
    for file in _files(source):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def _files(item: Path) -> list[Path]:
    found = [item, *item.rglob("*")] if item.is_dir() else [item]
    return sorted(p for p in found if p.name != _TIMESTAMP and (p.is_symlink() or not p.is_dir()))
