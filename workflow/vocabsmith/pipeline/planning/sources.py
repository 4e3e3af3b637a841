"""Plan the jobs that turn one corpus's sources into shards."""

import math
import os
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from vocabsmith.config.corpus import (
    FILE_SETTINGS,
    HUB_SETTINGS,
    ROW_SETTINGS,
    Content,
    Corpus,
    is_url,
)
from vocabsmith.corpus.builtin import builtin_files
from vocabsmith.corpus.hub_files import HubFiles, list_files
from vocabsmith.corpus.hub_folders import chosen_share, with_folder_settled
from vocabsmith.corpus.sources import (
    CorpusSource,
    declared_content,
    estimated_text_bytes,
    find_sources,
    reading_settings,
)
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.code_versions import code_version
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.keys.fingerprints import HASHES, PLANNING_BYTES
from vocabsmith.pipeline.keys.memory import Memory
from vocabsmith.pipeline.planning.downloads import UNKNOWN_BYTES, plan_downloads
from vocabsmith.pipeline.store import Fingerprint, digest
from vocabsmith.reading.names import named_format

_BUILTIN_BYTES, _DOCUMENT_BYTES = 3 << 20, 2000
_PROBED_FILES, _MOST_FILES = 100, 2000
# Only what decides the documents goes into a reading job's key.
_DECIDING_SETTINGS = {"dataset", "builtin", "split", "limit", "sample"}
_DECIDING_SETTINGS |= {*HUB_SETTINGS, *ROW_SETTINGS, *FILE_SETTINGS}
# Fixed, not taken from shard_mb: where a file is cut must not depend on how it is counted.
RANGE_BYTES = 128_000_000


@dataclass(frozen=True)
class PlannedSource:
    """A local file or a range of its bytes, or a URL with the job that downloads it."""

    source: CorpusSource
    estimated_bytes: int
    fingerprint: Fingerprint | None = None
    download: Job | None = None

    @property
    def record(self) -> Json:
        if self.download:
            return {"url": self.source.name, "pending": self.download.key}
        if self.fingerprint and self.fingerprint.stand_in:
            return {"path": self.source.name, "pending": self.fingerprint.stand_in}
        return {"path": self.source.name, "sha256": self.fingerprint and self.fingerprint.sha256}


@dataclass(frozen=True)
class PlannedShard:
    path: str
    holdout: float
    estimated_bytes: int
    shares: int
    """How many jobs count it."""


@dataclass(frozen=True)
class FoundCorpus:
    """A corpus that is not a mix: what it is made of, and its record for the manifest."""

    name: str
    settings: Corpus
    content: Content
    record: Json
    estimated_bytes: int
    files: list[PlannedSource] = field(default_factory=list)
    on_hub: HubFiles | None = None
    hashes: dict[str, str] = field(default_factory=dict)
    """By what is `pending` in a file's record: the path at which a job leaves its hash."""

    @cached_property
    def may_be_plain(self) -> bool:
        """Whether some of it may be plain text, going by the names of its files."""
        if self.on_hub:
            return self.on_hub.loader == "text"
        named = (named_format(posixpath.basename(file.source.name)) for file in self.files)
        return any((self.settings.format or found) in ("text", None) for found in named)


def find_corpus(context: Context, name: str) -> FoundCorpus:
    """Find the files or the commit that a corpus stands for, and what kind of content it has."""
    settings = context.config.corpora[name]
    if settings.builtin:
        contents = [found.sha256 for found in context.files.of(builtin_files())]
        record: Json = {"builtin": settings.builtin, "fingerprint": digest(contents)}
        return FoundCorpus(name, settings, "text", record, _BUILTIN_BYTES)
    if settings.dataset:
        found = context.remotes.repository(settings.dataset, settings.revision, "dataset")
        record = {"dataset": settings.dataset, "commit": found.commit}
        settings = with_folder_settled(settings, found.files)
        share = chosen_share(settings, found.files)
        size = int(2 * found.size * share) if found.size else UNKNOWN_BYTES
        listed = _hub_files(context, settings, found.commit)
        return FoundCorpus(name, settings, declared_content(settings), record, size, on_hub=listed)
    files = _find_files(context, settings)
    if all(file.fingerprint and not file.fingerprint.size for file in files):
        raise VocabsmithError(f"the corpus has no text: {files[0].source.name} is empty.")
    record = {"files": [file.record for file in files]}
    size = sum(file.estimated_bytes for file in files)
    content, hashes = _content(context, settings, files), _plan_hashing(context, name, files)
    return FoundCorpus(name, settings, content, record, size, files, hashes=hashes)


def plan_shards(
    context: Context,
    member: FoundCorpus,
    holdout: float,
    base: str | None,
    ends: Sequence[str],
    *,
    in_order: bool,
    marked_roles: Sequence[str] = (),
) -> list[PlannedShard]:
    """Add the jobs that read a corpus, and return their shards.

    `ends` are end-of-text tokens, which end a document of plain text on a line of their own.
    `in_order` asks that the shards, one after another, have the corpus whole and in order.
    The turns of `marked_roles` are put between marks.
    """
    settings = member.settings
    most_bytes = max(int(settings.shard_mb * 1e6), 1)
    reading = settings.model_dump(include=_DECIDING_SETTINGS, exclude_defaults=True)
    if in_order:
        # `turns` says what counts. A model is trained on whole chats.
        reading.pop("turns", None)
    if settings.files:
        # `encoding` is taken at its word only for a file that is the whole corpus.
        is_alone = settings.encoding and len(member.files) == 1
        reading["files"] = [posixpath.basename(member.files[0].source.name) if is_alone else "."]

    def shard(
        function: str,
        own: Json,
        size: int,
        files: list[PlannedSource],
        what: Sequence[str] = (),
        **details: Any,
    ) -> PlannedShard:
        size = min(size, settings.limit * _DOCUMENT_BYTES) if settings.limit else size
        names = what or [file.source.name for file in files]
        details.setdefault("user_files", [file.fingerprint for file in files if file.fingerprint])
        job = context.graph.add(
            f"corpus.jobs.{function}",
            f"Reading {member.name}{_titled(names)}",
            {
                "corpus": reading,
                "holdout": holdout,
                "ends": ends,
                "marked_roles": marked_roles,
                **own,
            },
            {"base": base, "downloads": [f.download / "folder" for f in files if f.download]},
            gigabytes=size / 1e9,
            **details,
        )
        return PlannedShard(job / "shard", holdout, size, max(math.ceil(size / most_bytes), 1))

    size = member.estimated_bytes
    if settings.builtin:
        found = context.files.of(builtin_files())
        where = {"sources": [CorpusSource(str(file.path)) for file in found]}
        return [shard("read_files", {}, size, [], user_files=found, context=where)]
    if listed := member.on_hub:
        if listed.loader:
            # The paths say all that these did, so another choice of files finds them cached.
            reading = {name: reading[name] for name in reading.keys() - {"split", *HUB_SETTINGS}}
        parts = [listed] if settings.limit else listed.apart(size)
        details = {"is_local": True, "downloads": True, "is_heavy": not listed.loader}
        size //= len(parts)
        return [shard("stream_dataset", {"files": p}, size, [], p.paths, **details) for p in parts]
    shards = []
    for files in _bundled_sources(context, member, most_bytes, in_order=in_order or settings.dedup):
        size = sum(file.estimated_bytes for file in files)
        shards.append(shard("read_files", {"sources": [f.source for f in files]}, size, files))
    return shards


def plan_dedup(
    context: Context, member: FoundCorpus, shards: list[PlannedShard], holdout: float
) -> list[PlannedShard]:
    """Add the jobs that leave the copies out of `shards`, of which nothing is held out yet."""
    if member.content == "input_ids":
        raise VocabsmithError(f"corpora.{member.name}: dedup needs text or chats. Remove it.")
    copies = context.graph.add(
        "corpus.selection.dedup.find_copies",
        f"Finding the copies in {member.name}",
        inputs={"shards": [shard.path for shard in shards]},
        gigabytes=sum(shard.estimated_bytes for shard in shards) / 1e9,
    )
    jobs = (
        context.graph.add(
            "corpus.selection.dedup.drop_copies",
            f"Dropping the copies in {member.name} ({number + 1} of {len(shards)})",
            {"number": number, "holdout": holdout},
            {"whole": shard.path, "copies": copies / "copies"},
            gigabytes=shard.estimated_bytes / 1e9,
        )
        for number, shard in enumerate(shards)
    )
    pairs = zip(shards, jobs, strict=True)
    return [replace(shard, path=job / "shard", holdout=holdout) for shard, job in pairs]


def _bundled_sources(
    context: Context, member: FoundCorpus, most_bytes: int, *, in_order: bool
) -> list[list[PlannedSource]]:
    """Divide a corpus's files among reading jobs, cutting large ones and bundling small ones."""
    settings = member.settings
    found = (part for file in member.files for part in _byte_ranges(context, settings, file))
    by_identity = {digest([part.record, part.source.byte_range]): part for part in found}
    sizes = {identity: part.estimated_bytes for identity, part in by_identity.items()}
    # A limit counts from the first file on, so one job has to read them in order.
    bundles = [list(sizes)] if settings.limit else _bundles(sizes, most_bytes, context.memory)
    if in_order:
        # A bundle that was kept from an earlier run may have other files between its own by now.
        owners = {file: number for number, files in enumerate(bundles) for file in files}
        bundles = [list(files) for _, files in groupby(sizes, owners.get)]
    return [[by_identity[identity] for identity in bundle] for bundle in bundles]


def _titled(names: Sequence[str]) -> str:
    more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return f": {names[0]}{more}" if names else ""


def _hub_files(context: Context, settings: Corpus, commit: str) -> HubFiles:
    chosen = settings.model_dump(include={"dataset", "split", *HUB_SETTINGS, *FILE_SETTINGS})
    question = [code_version("corpus.hub_files", is_heavy=True), chosen, commit]
    found = context.memory.recall("hub_files", question, lambda: vars(list_files(settings, commit)))
    return HubFiles(**found)


def _plan_hashing(context: Context, name: str, files: list[PlannedSource]) -> dict[str, str]:
    """Add jobs for the hashes that planning left out, and return where each hash will lie."""
    found = (file.fingerprint for file in files)
    pending = {file.stand_in: file for file in found if file and file.stand_in}
    sizes = {stand_in: file.size for stand_in, file in pending.items()}
    hashes = {f.download.key: f.download / "sha256.txt" for f in files if f.download}
    for bundle in _bundles(sizes, PLANNING_BYTES, context.memory):
        paths = {stand_in: str(pending[stand_in].path) for stand_in in bundle}
        job = context.graph.add(
            "pipeline.keys.fingerprints.hash_files",
            f"Hashing {name}{_titled(list(paths.values()))}",
            code=(),
            context={"files": paths},
            user_files=[pending[stand_in] for stand_in in bundle],
            gigabytes=sum(sizes[stand_in] for stand_in in bundle) / 1e9,
        )
        hashes |= dict.fromkeys(bundle, job / HASHES)
    return hashes


def _bundles(sizes: Mapping[str, int], most_bytes: int, memory: Memory) -> list[list[str]]:
    """Pack small files, by their identity, into bundles that are each read by one job. Earlier
    bundles are kept wherever all their files still are, so adding a file disturbs no other."""
    recorded = memory.table("bundles")
    left, bundles = dict(sizes), []
    for files in recorded.values():
        if all(file in left for file in files) and sum(map(left.__getitem__, files)) <= most_bytes:
            bundles.append(files)
            for file in files:
                del left[file]
    fresh: list[list[str]] = []
    room = 0
    for file, size in left.items():
        if not fresh or size > room or len(fresh[-1]) == _MOST_FILES:
            fresh.append([])
            room = most_bytes
        fresh[-1].append(file)
        room -= size
    recorded |= {digest(files): files for files in fresh}
    position = {file: number for number, file in enumerate(sizes)}
    return sorted(bundles + fresh, key=lambda files: position[files[0]])


def _find_files(context: Context, settings: Corpus) -> list[PlannedSource]:
    found: dict[str, PlannedSource] = {}
    for item in settings.files:
        if is_url(item):
            for one in plan_downloads(context, item, settings.sha256_of(item)):
                size = estimated_text_bytes(one.label, one.size)
                source = PlannedSource(CorpusSource(one.label, is_url=True), size, download=one.job)
                found.setdefault(one.label + one.job.key, source)
            continue
        paths = find_sources(item, context.root, settings)
        # A pinned file has to be known before any job runs.
        for file in context.fingerprints(paths, item, may_stand_in=not context.config.pins):
            source = PlannedSource(
                CorpusSource(str(file.path)), estimated_text_bytes(file.path.name, file.size), file
            )
            found.setdefault(os.path.abspath(file.path), source)  # noqa: PTH100 (links stay apart)
    return list(found.values())


def _content(context: Context, settings: Corpus, files: list[PlannedSource]) -> Content:
    """Tell what a corpus holds from its first files. A missing column shows before any job."""
    question = [code_version("corpus.file_reader"), reading_settings(settings)]
    contents: list[Content] = [
        context.memory.recall("contents", [question, file.record], partial(_probe, path, settings))
        for file in files[:_PROBED_FILES]
        if (path := file.fingerprint and file.fingerprint.path)
    ]
    return next((found for found in contents if found != "text"), declared_content(settings))


def _byte_ranges(context: Context, settings: Corpus, file: PlannedSource) -> list[PlannedSource]:
    """Cut a large file into ranges that separate jobs can read, where its format allows that."""
    if not file.fingerprint or settings.limit or file.fingerprint.size < 2 * RANGE_BYTES:
        return [file]
    path, size = file.fingerprint.path, file.fingerprint.size

    def settle() -> Json | None:
        from vocabsmith.corpus.byte_ranges import range_settings

        return range_settings(path, settings)

    question = [code_version("corpus.byte_ranges"), reading_settings(settings), file.record]
    if (reading := context.memory.recall("byte_ranges", question, settle)) is None:
        return [file]
    return [
        PlannedSource(
            CorpusSource(str(path), False, (start, stop), reading), stop - start, file.fingerprint
        )
        for start, stop in pairwise([*range(0, size, RANGE_BYTES), size])
    ]


def _probe(path: Path, settings: Corpus) -> Content:
    from vocabsmith.corpus.file_reader import probe

    return probe(path, settings)
