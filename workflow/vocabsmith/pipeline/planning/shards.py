"""Plan the jobs that turn one corpus's sources into shards."""

import math
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any

from vocabsmith.config.corpus import (
    FILE_SETTINGS,
    HUB_SETTINGS,
    ROW_SETTINGS,
    Corpus,
)
from vocabsmith.corpus.builtin import builtin_files
from vocabsmith.corpus.sources import (
    CorpusSource,
    reading_settings,
)
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.keys.code_versions import code_version
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.planning.sources import FoundCorpus, PlannedSource, bundled, titled
from vocabsmith.pipeline.store import digest

_DOCUMENT_BYTES = 2000
# Only what decides the documents goes into a reading job's key.
_DECIDING_SETTINGS = {"dataset", "builtin", "split", "limit", "sample"}
_DECIDING_SETTINGS |= {*HUB_SETTINGS, *ROW_SETTINGS, *FILE_SETTINGS}
# Fixed, not taken from shard_mb: where a file is cut must not depend on how it is counted.
RANGE_BYTES = 128_000_000


@dataclass(frozen=True)
class PlannedShard:
    path: str
    holdout: float
    estimated_bytes: int
    shares: int
    """How many jobs count it."""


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
            f"Reading {member.name}{titled(names)}",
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
    bundles = [list(sizes)] if settings.limit else bundled(sizes, most_bytes, context.memory)
    if in_order:
        # A bundle that was kept from an earlier run may have other files between its own by now.
        owners = {file: number for number, files in enumerate(bundles) for file in files}
        bundles = [list(files) for _, files in groupby(sizes, owners.get)]
    return [[by_identity[identity] for identity in bundle] for bundle in bundles]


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
