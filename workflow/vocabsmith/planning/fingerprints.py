"""The SHA-256 of the user's files. A file is read again only if it may have changed."""

import hashlib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.planning.memory import Memory
from vocabsmith.progress import progress_bar

# File times are coarse: a file this young could change again and keep its time.
_SETTLED_NANOSECONDS = 2 * 10**9


@dataclass(frozen=True)
class Fingerprint:
    path: Path
    sha256: str
    stamp: list[int]


def fingerprints(paths: Sequence[Path], memory: Memory) -> list[Fingerprint]:
    known, now = memory.table("fingerprints"), time.time_ns()
    try:
        statuses = [path.stat() for path in paths]
        # The change time moves with every write, even if the modification time is set back.
        signs = [[s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino] for s in statuses]
        signed = dict(zip(map(str, paths), signs, strict=True))
        hashes = {
            name: known[name][1] for name, sign in signed.items() if known.get(name, [0])[0] == sign
        }
        if unread := [name for name in signed if name not in hashes]:
            hashes |= _read(unread, sum(signed[name][0] for name in unread))
    except OSError as error:
        raise VocabsmithError(
            f"{error.filename} cannot be read: {error.strerror}. Check the path; relative ones "
            "start at the working directory."
        ) from None
    for name in unread:
        if now - signed[name][2] > _SETTLED_NANOSECONDS:
            known[name] = [signed[name], hashes[name]]
    return [Fingerprint(path, hashes[str(path)], signed[str(path)][:2]) for path in paths]


def watched(found: Sequence[Fingerprint]) -> dict[str, list[int]]:
    return {str(fingerprint.path): fingerprint.stamp for fingerprint in found}


def _read(names: list[str], total: int) -> dict[str, str]:
    with progress_bar("Fingerprinting", total=total) as bar, ThreadPoolExecutor(4) as pool:

        def sha256(name: str) -> str:
            running = hashlib.sha256()
            with Path(name).open("rb") as file:
                while block := file.read(1 << 22):
                    running.update(block)
                    bar.update(len(block))
            return running.hexdigest()

        return dict(zip(names, pool.map(sha256, names), strict=True))
