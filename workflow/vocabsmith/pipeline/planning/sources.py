"""Find the files or the commit that one corpus stands for."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from vocabsmith.config.corpus import (
    FILE_SETTINGS,
    HUB_SETTINGS,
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

_BUILTIN_BYTES = 3 << 20
_PROBED_FILES, _MOST_FILES = 100, 2000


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


def titled(names: Sequence[str]) -> str:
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
    for bundle in bundled(sizes, PLANNING_BYTES, context.memory):
        paths = {stand_in: str(pending[stand_in].path) for stand_in in bundle}
        job = context.graph.add(
            "pipeline.keys.fingerprints.hash_files",
            f"Hashing {name}{titled(list(paths.values()))}",
            code=(),
            context={"files": paths},
            user_files=[pending[stand_in] for stand_in in bundle],
            gigabytes=sum(sizes[stand_in] for stand_in in bundle) / 1e9,
        )
        hashes |= dict.fromkeys(bundle, job / HASHES)
    return hashes


def bundled(sizes: Mapping[str, int], most_bytes: int, memory: Memory) -> list[list[str]]:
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


def _probe(path: Path, settings: Corpus) -> Content:
    from vocabsmith.corpus.file_reader import probe

    return probe(path, settings)
