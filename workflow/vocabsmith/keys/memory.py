"""What one planning leaves for the next, above all the SHA-256 of the user's files."""

import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from vocabsmith.cache.store import (
    Fingerprint,
    Results,
    digest,
    file_status,
    sha256_of,
    write_atomically,
)
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.progress import progress_bar

# File times are coarse: a file this young could change again and keep its time.
_SETTLED_NANOSECONDS = 2 * 10**9


class Memory:
    """Named tables of JSON. A damaged one is forgotten."""

    def __init__(self, results: Results) -> None:
        self._folder = results.state
        self._tables: dict[str, Json] = {}

    def table(self, name: str) -> Json:
        if name not in self._tables:
            self._tables[name] = {}
            with suppress(OSError, ValueError, KeyError, TypeError):
                saved = json.loads((self._folder / f"{name}.json").read_bytes())
                if saved["check"] == digest(saved["table"]):
                    self._tables[name] = saved["table"]
        return self._tables[name]

    def recall(self, name: str, question: Any, find_out: Callable[[], Any]) -> Any:
        table, key = self.table(name), digest(question)
        if key not in table:
            table[key] = find_out()
        return table[key]

    def save(self) -> None:
        for name, table in self._tables.items():
            content = json.dumps({"table": table, "check": digest(table)})
            write_atomically(self._folder / f"{name}.json", content)

    def fingerprints(self, paths: Sequence[Path]) -> list[Fingerprint]:
        """A file is read again only if it may have changed."""
        known, settled = self.table("fingerprints"), time.time_ns() - _SETTLED_NANOSECONDS
        try:
            statuses = {str(path): file_status(path) for path in paths}
            unread = {n: s[0] for n, s in statuses.items() if known.get(n, [None])[0] != s}
            hashes = _read(unread) if unread else {}
        except OSError as error:
            raise VocabsmithError(
                f"{error.filename} cannot be read: {error.strerror}. Check the path; relative ones "
                "start at the working directory."
            ) from None
        for name, sha256 in hashes.items():
            known[name] = [statuses[name] if statuses[name][2] < settled else None, sha256]
        return [
            Fingerprint(path, statuses[name][0], sha256=known[name][1], status=known[name][0])
            for path, name in zip(paths, map(str, paths), strict=True)
        ]


def _read(sizes: dict[str, int]) -> dict[str, str]:
    with progress_bar("Hashing", total=sum(sizes.values())) as bar, ThreadPoolExecutor(4) as pool:
        hashes = pool.map(lambda name: sha256_of(Path(name), bar.update), sizes)
        return dict(zip(sizes, hashes, strict=True))
