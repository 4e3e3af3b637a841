"""What stands for a user's file in a key: its SHA-256, or a stand-in while a job finds that out.

A stand-in is made from the file's path, size, times and inode, so any write gives it a new one.
"""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.pipeline.keys.memory import Memory
from vocabsmith.pipeline.store import (
    DamagedFile,
    Fingerprint,
    Results,
    digest,
    file_status,
    sha256_of,
    verified,
)
from vocabsmith.progress import progress_bar

PLANNING_BYTES = 2 * 10**9
"""Planning hashes this much of new corpus files. Jobs hash the rest."""
HASHES = "hashes.json"
# File times are coarse: a file this young could change again and keep its time.
_SETTLED_NANOSECONDS = 2 * 10**9


class Fingerprints:
    def __init__(self, results: Results, memory: Memory) -> None:
        self._results, self._known = results, memory.table("files")
        self._allowance = PLANNING_BYTES

    def of(self, paths: Sequence[Path], *, may_stand_in: bool = False) -> list[Fingerprint]:
        """Fingerprint files. One is read again only if it may have changed."""
        try:
            unread = self._unread(paths, may_stand_in)
            if may_stand_in:
                unread = self._leave_to_jobs(unread)
            hashes = _read({name: found["size"] for name, found in unread.items()})
        except OSError as error:
            raise VocabsmithError(
                f"{error.filename} cannot be read: {error.strerror}. Check the path; relative ones "
                "start at the working directory."
            ) from None
        for name, sha256 in hashes.items():
            self._remember(name, unread[name], sha256)
        added = {"host": os.uname().nodename} if may_stand_in else {"stand_in": None}
        return [Fingerprint(path, **self._known[str(path)] | added) for path in paths]

    def _unread(self, paths: Sequence[Path], may_stand_in: bool) -> dict[str, Json]:
        """The size and status of each file that is not known as it is now."""
        settled, unread = time.time_ns() - _SETTLED_NANOSECONDS, {}
        for path in paths:
            status, known = file_status(path), self._known.get(str(path), {})
            if known.get("status") != status or not (may_stand_in or known["sha256"]):
                size, _, changed, _ = status
                unread[str(path)] = {"size": size, "status": status if changed < settled else None}
        return unread

    def _leave_to_jobs(self, unread: dict[str, Json]) -> dict[str, Json]:
        """Give a stand-in to each file beyond planning's allowance. Returns the others."""
        others = {}
        for name, found in unread.items():
            known = self._known.get(name, {})
            # It may only have been touched or copied. Reading it costs less than counting it.
            may_be_same = known.get("size") == found["size"] and self._sha256(known)
            self._allowance -= 0 if may_be_same else found["size"]
            if may_be_same or self._allowance >= 0 or not found["status"]:
                others[name] = found
            else:
                stand_in = digest([Path(name).absolute(), found["status"]])
                self._known[name] = found | {"sha256": None, "stand_in": stand_in}
        return others

    def _remember(self, name: str, found: Json, sha256: str) -> None:
        """Record a file's hash. An unchanged one keeps its stand-in, and so its jobs."""
        known = self._known.get(name, {})
        is_untouched = found["status"] and found["status"] == known.get("status")
        is_same = is_untouched or sha256 == self._sha256(known)
        stand_in = known["stand_in"] if is_same else None
        self._known[name] = found | {"sha256": sha256, "stand_in": stand_in}

    def _sha256(self, known: Json) -> str | None:
        stand_in = known.get("stand_in")
        return known.get("sha256") or (self._found_by_jobs.get(stand_in) if stand_in else None)

    @cached_property
    def _found_by_jobs(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for file in self._results.store.glob(f"hash_files/*/{HASHES}"):
            with suppress(DamagedFile):
                found |= read_json(verified(file))
        return found


def hash_files(files: dict[str, str], hashes: Path) -> None:
    """Write the SHA-256 of each file. `files` are paths, by their stand-ins."""
    found = _read({name: Path(name).stat().st_size for name in files.values()}, threads=1)
    write_json(hashes, {stand_in: found[name] for stand_in, name in files.items()})


def _read(sizes: dict[str, int], threads: int | None = os.cpu_count()) -> dict[str, str]:
    if not sizes:
        return {}
    with (
        progress_bar("Hashing", total=sum(sizes.values())) as bar,
        ThreadPoolExecutor(threads) as pool,
    ):
        hashes = pool.map(lambda name: sha256_of(Path(name), bar.update), sizes)
        return dict(zip(sizes, hashes, strict=True))
