"""Plan the downloads that one URL of a corpus stands for."""

import os
from dataclasses import dataclass

from vocabsmith.config.corpus import is_http
from vocabsmith.corpus.buckets import object_url
from vocabsmith.corpus.downloads import file_name, redacted, unsigned, url_variable
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.store import digest

UNKNOWN_BYTES = 256 << 20


@dataclass(frozen=True)
class PlannedDownload:
    label: str
    """The file's URL, without its secrets."""
    size: int
    job: Job


def plan_downloads(context: Context, url: str, sha256: str | None) -> list[PlannedDownload]:
    """Add a job for each file. Its key follows the content, and no signature or password."""

    def planned(
        function: str, label: str, size: int, identity: list[str], expected: str | None, own: Json
    ) -> PlannedDownload:
        name = file_name(label)
        source = digest([name, expected or identity])
        job = context.graph.add(
            function,
            f"Downloading {label}",
            {"source": source, "name": name, "expected": expected},
            rule="download_file",
            code=(),  # No upgrade fetches it again.
            context={"partial": context.results.scratch / f"download-{source}" / "partial", **own},
            gigabytes=size / 1e9,
            is_local=True,
            downloads=True,
        )
        if not own.get("plain_url"):
            os.environ[url_variable(source)] = url
        return PlannedDownload(label, size, job)

    pins = context.config.pins
    if is_http(url):
        label = redacted(url)
        sha256 = sha256 or pins.get(label)
        found = context.remotes.url(url, has_checksum=bool(sha256))
        identity, size = [unsigned(url), found.tag], found.size or UNKNOWN_BYTES
        return [planned("corpus.downloads.download_file", label, size, identity, sha256, {})]
    # The environment has no room for a variable for each object of a large bucket.
    downloads, plain_url = [], url if url == redacted(url) else None
    for path, version, size in context.remotes.objects(url).objects:
        label = object_url(url, path)
        own = {"plain_url": plain_url, "path": path, "version": version}
        function = "corpus.buckets.download_object"
        downloads.append(planned(function, label, size, [label, version], pins.get(label), own))
    return downloads
