"""What Hub repositories and URLs hold now; offline, what they held when last seen."""

import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from vocabsmith.cache.store import digest
from vocabsmith.corpus.downloads import RemoteVersion, redacted, remote_version
from vocabsmith.hub import Repository, RepoType, Unreachable, resolve
from vocabsmith.jsonfiles import Json
from vocabsmith.keys.memory import Memory
from vocabsmith.locating import cached_repository


class Remotes:
    def __init__(self, memory: Memory) -> None:
        self.notices: list[str] = []
        self._recorded = memory.table("remotes")
        self._settled: set[str] = set()
        self._unreachable: set[str] = set()

    def repository(self, name: str, revision: str, kind: RepoType) -> Repository:
        def ask() -> Repository:
            try:
                return resolve(name, revision, kind)
            except Unreachable:
                is_new = digest([kind, name, revision]) not in self._recorded
                cached = cached_repository(name, revision) if is_new and kind == "model" else None
                if cached is None:
                    raise
                self.notices.append(
                    f"Offline: the Hub cannot be reached, so {name} is taken from Hugging Face's "
                    f"cache, at commit {cached.commit[:12]}."
                )
                return cached

        is_commit = re.fullmatch(r"[0-9a-f]{40}", revision) is not None
        found = self._look_up(
            [kind, name, revision],
            "the Hub",
            ask,
            lambda known: f"{name} stays at the recorded commit {known['commit'][:12]}",
            is_fixed=is_commit,
        )
        return Repository(**found)

    def url(self, url: str, *, has_checksum: bool) -> RemoteVersion:
        found = self._look_up(
            url,
            redacted(url).split("/")[2],
            lambda: remote_version(url),
            lambda _: f"{redacted(url)} is taken to be unchanged",
            is_fixed=has_checksum,
        )
        return RemoteVersion(**found)

    def _look_up(
        self,
        question: Any,
        host: str,
        ask: Callable[[], Any],
        describe: Callable[[Json], str],
        *,
        is_fixed: bool,
    ) -> Json:
        key = digest(question)
        known: Json | None = self._recorded.get(key)
        if known is not None and (is_fixed or key in self._settled):
            return known
        self._settled.add(key)
        if known is None or host not in self._unreachable:
            try:
                self._recorded[key] = found = asdict(ask())
                return found
            except Unreachable:
                if known is None:
                    raise
                # One time-out per host is enough.
                self._unreachable.add(host)
        self.notices.append(f"Offline: {host} cannot be reached, so {describe(known)}.")
        return known
