"""What Hub repositories, URLs and buckets hold now; offline, what they held when last seen."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from vocabsmith.corpus.buckets import BucketListing, list_objects
from vocabsmith.corpus.downloads import RemoteVersion, redacted, remote_version, unsigned
from vocabsmith.hub import Repository, RepoType, Unreachable, is_commit, resolve
from vocabsmith.jsonfiles import Json
from vocabsmith.locating import cached_repository
from vocabsmith.pipeline.keys.memory import Memory
from vocabsmith.pipeline.store import digest


class Remotes:
    def __init__(self, memory: Memory, notices: list[str], pins: Mapping[str, str]) -> None:
        self.notices, self._pins = notices, pins
        self._recorded = memory.table("remotes")
        self._answered: set[str] = set()
        self._unreachable: set[str] = set()

    def repository(
        self,
        name: str,
        revision: str,
        kind: RepoType,
        *,
        file: str | None = None,
        weights: bool = False,
    ) -> Repository:
        """Resolve a revision on the Hub to a commit and its files.

        Offline, Hugging Face's cache will do if it has the `file` or else a tokenizer, and
        any `weights` that are wanted.
        """
        revision = self._pins[name] if is_commit(self._pins.get(name, "")) else revision
        question = [kind, name, revision]
        cached = None
        if kind == "model" and digest(question) not in self._recorded:
            cached = cached_repository(name, revision, file=file, weights=weights)

        def describe(known: Json) -> str:
            source = "is taken from Hugging Face's cache, at" if cached else "stays at the recorded"
            return f"{name} {source} commit {known['commit'][:12]}"

        found = self._look_up(
            question,
            "the Hub",
            lambda patient: resolve(name, revision, kind, patient=patient),
            describe,
            is_fixed=is_commit(revision),
            cached=asdict(cached) if cached else None,
        )
        return Repository(**found)

    def url(self, url: str, *, has_checksum: bool) -> RemoteVersion:
        found = self._look_up(
            unsigned(url),
            redacted(url).split("/")[2],
            lambda patient: remote_version(url, patient=patient),
            lambda _: f"{redacted(url)} is taken to be unchanged",
            is_fixed=has_checksum,
        )
        return RemoteVersion(**found)

    def objects(self, url: str) -> BucketListing:
        found = self._look_up(
            ["objects", redacted(url)],
            redacted(url).split("/")[2],
            lambda _: list_objects(url),
            lambda _: f"{redacted(url)} is taken to be unchanged",
            is_fixed=redacted(url) in self._pins,
        )
        return BucketListing(**found)

    def _look_up(
        self,
        question: Any,
        host: str,
        ask: Callable[[bool], Any],
        describe: Callable[[Json], str],
        *,
        is_fixed: bool,
        cached: Json | None = None,
    ) -> Json:
        """Ask a server, or fall back on the recorded answer if it cannot be reached.

        `cached` stands in for a record but never becomes one, as a cache may lack files.
        """
        key = digest(question)
        recorded: Json | None = self._recorded.get(key)
        if recorded is not None and (is_fixed or key in self._answered):
            return recorded
        known = recorded or cached
        if known is None or host not in self._unreachable:
            try:
                # Waiting for a busy server is worth it only with nothing to fall back on.
                answer = self._recorded[key] = asdict(ask(known is None))
                self._answered.add(key)
                return answer
            except Unreachable:
                if known is None:
                    raise
                # One time-out per host is enough.
                self._unreachable.add(host)
        notice = f"Offline: {host} cannot be reached, so {describe(known)}."
        if notice not in self.notices:
            self.notices.append(notice)
        return known
