"""The folders under `results`. A job's folder appears whole, and is checked when it is read."""

import errno
import fcntl
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import serialized

STORE, STATE, CHECKSUMS = ".store", ".state", "checksums.json"
KEY = "[0-9a-f]{20}"
TIMESTAMP = ".snakemake_timestamp"
"""Snakemake puts this file into each folder that is an output."""
LISTING = ".files.json"
"""In a folder of results: the files that were published there."""


def digest(content: Any) -> str:
    """A key for anything that can be saved as JSON."""
    return hashlib.sha256(serialized(content, sort_keys=True).encode()).hexdigest()[:20]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_64).hexdigest()


def folder_checksums(folder: Path) -> tuple[tuple[str, str], ...]:
    """The name and checksum of each file in a small folder, to tell when it has changed."""
    return tuple((file.name, checksum(file)) for file in sorted(folder.glob("*")) if file.is_file())


def published_names(folder: Path) -> set[str]:
    try:
        return set(json.loads((folder / LISTING).read_bytes()))
    except (OSError, ValueError):
        return set()


@dataclass(frozen=True)
class Fingerprint:
    """What planning knows of the content of a user's file."""

    path: Path
    size: int
    sha256: str | None
    status: list[int] | None
    """While the file has this `file_status`, it has this content. None if it was too young."""
    stand_in: str | None = None
    """Takes the hash's place in keys, for a file that was left to a job to hash."""
    host: str | None = None
    """Where `status` was read. Another host may number inodes differently."""

    def holds(self, status: list[int]) -> bool:
        """Whether the file, which now has this status, has this content still."""
        if status == self.status:
            return True
        if self.sha256:
            return sha256_of(self.path) == self.sha256
        return self.host != os.uname().nodename and status[:3] == (self.status or [])[:3]


def file_status(path: Path) -> list[int]:
    # The change time moves with every write, even if the modification time is set back.
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def sha256_of(path: Path, progress: Callable[[int], object] = int) -> str:
    running = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            running.update(block)
            progress(len(block))
    return running.hexdigest()


def write_atomically(path: Path, text: str) -> None:
    """Write a file so that it appears whole. One that holds the text already is left alone."""
    content = text.encode(errors="backslashreplace")
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Results:
    """The folder that the `results` setting names, and vocabsmith's own folders in it."""

    root: Path

    @property
    def store(self) -> Path:
        return self.root / STORE

    @property
    def state(self) -> Path:
        """What planning remembers. Losing it costs time, never a result."""
        return self.root / STATE

    @property
    def scratch(self) -> Path:
        """Unfinished work. It is on the store's file system, so finishing is one rename."""
        return self.state / "scratch"

    @property
    def logs(self) -> Path:
        return self.root / ".logs"

    def benchmark(self, rule: str, key: str) -> Path:
        return self.logs / rule / f"{key}.tsv"

    def job_file(self, key: str) -> Path:
        """Where a job on a cluster finds its part of the plan."""
        return self.state / "jobs" / f"{key}.json"

    def lock(self, work: str = "") -> None:
        """Keep other runs out until this process ends. A run of the same `work` from the same
        working folder is let through, because Snakemake's own lock deals with that one."""
        owner = digest([work or uuid.uuid4().hex, Path.cwd()]).encode()
        self.state.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.state / "lock", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.write(descriptor, owner)
        except OSError as error:
            # Any other error is a cluster file system that has no locks.
            if error.errno in (errno.EACCES, errno.EAGAIN) and os.read(descriptor, 20) != owner:
                raise VocabsmithError(
                    f"Another run has locked {self.root}. Wait for it to end, or set `results` to "
                    "another folder."
                ) from None

    @contextmanager
    def building(self, folder: Path) -> Iterator[Path]:
        """An empty folder to fill. It becomes `folder` only if the block succeeds."""
        draft = self.scratch / uuid.uuid4().hex
        try:
            draft.mkdir(parents=True)
            yield draft
            files = sorted(path for path in draft.rglob("*") if path.is_file())
            checksums = {path.relative_to(draft).as_posix(): checksum(path) for path in files}
            (draft / CHECKSUMS).write_text(json.dumps([checksums, digest(checksums)]))
            folder.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.rename(folder)
            except OSError:
                # Another process may have built the same thing meanwhile.
                if not (folder / CHECKSUMS).exists():
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)


class DamagedFile(VocabsmithError):
    pass


def verified(path: Path) -> Path:
    """A file or folder in the store, once it is found to be as its job left it."""
    folder = next(place for place in (path, *path.parents) if re.fullmatch(KEY, place.name))
    damaged = folder / CHECKSUMS
    with suppress(FileNotFoundError, ValueError, TypeError):
        checksums, check = json.loads(damaged.read_bytes())
        if check == digest(checksums):
            wanted = "" if path == folder else f"{path.relative_to(folder).as_posix()}/"
            for name in (name for name in checksums if f"{name}/".startswith(wanted)):
                if checksum(damaged := folder / name) != checksums[name]:
                    break
            else:
                return path
    shutil.rmtree(folder, ignore_errors=True)
    raise DamagedFile(
        f"The cached file {damaged} is damaged or missing. It is now marked as unfinished: run "
        "the same command again to rebuild it."
    )


class LargeInput:
    """A folder in the store of which a job may read only a part, so only that part is checked."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def file(self, name: str) -> Path:
        return verified(self.folder / name)
