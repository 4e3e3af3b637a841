"""Download one URL."""

import os

from vocabsmith.cache.task import Task
from vocabsmith.corpus.downloads import download
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json


def url_variable(key: str) -> str:
    """A URL may hold a password, so it reaches its job through the environment, not a file."""
    return f"VOCABSMITH_URL_{key}"


def run(task: Task) -> Json:
    url = os.environ.get(url_variable(task.job.key))
    if url is None:
        raise VocabsmithError("Downloads run on the submitting host. Keep their rule local.")
    name = task.settings["name"]
    partial = task.results.scratch / f"download-{task.job.key}" / "partial"
    sha256 = download(url, task.output / name, partial=partial, sha256=task.settings["sha256"])
    return {"name": name, "sha256": sha256}
