"""Plan the jobs that turn one corpus's sources into shards."""

import math
import os
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path

from vocabsmith.cache.job import Job, digest
from vocabsmith.config.corpus import ROW_SETTINGS, Content, Corpus, is_url
from vocabsmith.corpus.builtin import builtin_files
from vocabsmith.corpus.downloads import file_name, redacted
from vocabsmith.corpus.sources import (
    declared_content,
    estimated_text_bytes,
    find_sources,
    reading_settings,
)
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.bundles import bundle
from vocabsmith.planning.code_versions import code_version
from vocabsmith.planning.context import Context
from vocabsmith.planning.fingerprints import Fingerprint, fingerprints, watched
from vocabsmith.reading.names import is_packed
from vocabsmith.stages.download import url_variable

_BUILTIN_BYTES, _UNKNOWN_BYTES, _DOCUMENT_BYTES = 3 << 20, 256 << 20, 2000
_PROBED_FILES = 100
# Fixed, not taken from shard_mb: where a file is cut must not depend on how it is counted.
STRETCH_BYTES = 128_000_000


@dataclass(frozen=True)
class Source:
    """A local file, or a URL with the job that downloads it."""

    record: Json
    estimated_bytes: int
    fingerprint: Fingerprint | None = None
    download: Job | None = None


@dataclass(frozen=True)
class Shard:
    job: Job
    estimated_bytes: int
    shares: int
    """How many jobs count it."""


@dataclass(frozen=True)
class Sources:
    """What a corpus is made of, and its record for the manifest."""

    name: str
    settings: Corpus
    content: Content
    record: Json
    estimated_bytes: int
    files: list[Source] = field(default_factory=list)


def find_corpus(context: Context, name: str) -> Sources:
    settings = context.config.corpora[name]
    if settings.builtin:
        hashes = [found.sha256 for found in fingerprints(builtin_files(), context.memory)]
        record: Json = {"builtin": settings.builtin, "fingerprint": digest(hashes)}
        return Sources(name, settings, "text", record, _BUILTIN_BYTES)
    if settings.dataset:
        found = context.remotes.repository(settings.dataset, settings.revision, "dataset")
        record = {"dataset": settings.dataset, "commit": found.commit}
        size = 2 * found.size if found.size else _UNKNOWN_BYTES
        return Sources(name, settings, declared_content(settings), record, size)
    files = _find_files(context, settings)
    if all(file.fingerprint and not file.fingerprint.stamp[0] for file in files):
        raise VocabsmithError(f"the corpus has no text: {files[0].record['path']} is empty.")
    record = {"files": [file.record for file in files]}
    size = sum(file.estimated_bytes for file in files)
    return Sources(name, settings, _content(context, settings, files), record, size, files)


def plan_shards(context: Context, corpus: Sources, holdout: float, base: Job | None) -> list[Shard]:
    settings, graph = corpus.settings, context.graph
    most_bytes = max(int(settings.shard_mb * 1e6), 1)
    common = {"holdout": holdout, "limit": settings.limit}

    def shard(stage: str, details: Json, size: int, files: list[Source]) -> Shard:
        size = min(size, settings.limit * _DOCUMENT_BYTES) if settings.limit else size
        shares = max(math.ceil(size / most_bytes), 1)
        job = graph.add(
            stage,
            f"Reading {corpus.name}{_describe(files)}",
            common | details,
            {"base": base, "downloads": [file.download for file in files if file.download]},
            gigabytes=size / 1e9,
            watched=watched([file.fingerprint for file in files if file.fingerprint]),
        )
        return Shard(job, size, shares)

    if settings.builtin:
        return [shard("shard", corpus.record, corpus.estimated_bytes, [])]
    if settings.dataset:
        reading = settings.model_dump(include={"dataset", "name", "split", *ROW_SETTINGS})
        details = {"reading": reading, "commit": corpus.record["commit"]}
        return [shard("stream", details, corpus.estimated_bytes, [])]
    by_identity = {
        digest(piece.record): piece
        for file in corpus.files
        for piece in _stretches(context, settings, file)
    }
    sizes = {identity: file.estimated_bytes for identity, file in by_identity.items()}
    # A limit counts from the first file on, so one job has to read them in order.
    bundles = [list(sizes)] if settings.limit else bundle(sizes, most_bytes, context.memory)
    return [
        shard(
            "shard",
            {"reading": reading_settings(settings), "sources": [file.record for file in files]},
            sum(file.estimated_bytes for file in files),
            files,
        )
        for files in ([by_identity[identity] for identity in group] for group in bundles)
    ]


def _find_files(context: Context, settings: Corpus) -> list[Source]:
    found: dict[str, Source] = {}
    for item in settings.files:
        if is_url(item):
            found.setdefault(item, _remote_file(context, item, settings.sha256_of(item)))
            continue
        paths = context.outside_results(find_sources(item, context.root, settings), item)
        for file in fingerprints(paths, context.memory):
            record = {"path": str(file.path), "sha256": file.sha256}
            source = Source(record, estimated_text_bytes(file.path), file)
            found.setdefault(os.path.abspath(file.path), source)  # noqa: PTH100 (links stay apart)
    return list(found.values())


def _remote_file(context: Context, url: str, sha256: str | None) -> Source:
    version, name = context.remotes.url(url, has_checksum=bool(sha256)), file_name(url)
    size = version.size or _UNKNOWN_BYTES
    identity = None if sha256 else digest([url, version.tag])
    job = context.graph.add(
        "download",
        f"Downloading {redacted(url)}",
        {"name": name, "sha256": sha256, "identity": identity},
        gigabytes=size / 1e9,
    )
    os.environ[url_variable(job.key)] = url
    record = {"url": redacted(url), "download": job.key}
    return Source(record, int(size * (3.5 if is_packed(name) else 1)), download=job)


def _content(context: Context, settings: Corpus, files: list[Source]) -> Content:
    """Looking at the first files also brings out a missing column before any job starts."""

    question = [code_version("shard"), reading_settings(settings)]
    contents: list[Content] = [
        context.memory.recall("contents", [question, file.record], partial(_probe, path, settings))
        for file in files[:_PROBED_FILES]
        if (path := file.fingerprint and file.fingerprint.path)
    ]
    return next((found for found in contents if found != "text"), declared_content(settings))


def _stretches(context: Context, settings: Corpus, file: Source) -> list[Source]:
    """A large file in stretches that separate jobs can read, where its format allows that."""
    if not file.fingerprint or settings.limit or file.fingerprint.stamp[0] < 2 * STRETCH_BYTES:
        return [file]
    path, size = file.fingerprint.path, file.fingerprint.stamp[0]

    def settle() -> Json | None:
        from vocabsmith.corpus.stretches import settled_reading

        return settled_reading(path, settings)

    question = [code_version("shard"), reading_settings(settings), file.record]
    if (reading := context.memory.recall("stretches", question, settle)) is None:
        return [file]
    return [
        Source(
            {**file.record, "reading": reading, "stretch": [start, stop]},
            stop - start,
            file.fingerprint,
        )
        for start, stop in pairwise([*range(0, size, STRETCH_BYTES), size])
    ]


def _probe(path: Path, settings: Corpus) -> Content:
    from vocabsmith.corpus.reading import probe

    return probe(path, settings)


def _describe(files: list[Source]) -> str:
    if not files:
        return ""
    first = files[0].record.get("path") or files[0].record["url"]
    return f": {first}" + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
