"""Read files into Arrow shards."""

from collections.abc import Iterator
from pathlib import Path

from vocabsmith.cache.task import Task
from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.builtin import builtin_documents
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.reading import read_documents
from vocabsmith.corpus.stretches import read_stretch
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_shards import base_for_reading, store_documents


def run(task: Task) -> Json:
    log = ReadLog()
    batches = builtin_documents() if "builtin" in task.settings else _documents(task, log)
    return store_documents(task, batches, log)


def _documents(task: Task, log: ReadLog) -> Iterator[Documents]:
    sources = task.settings["sources"]
    settings = Corpus.model_validate({"files": ["."], **task.settings["reading"]})
    base, downloads = base_for_reading(task), iter(task.inputs("downloads"))
    for source in sources:
        if "url" in source:
            download = next(downloads)
            path = download.path(download.facts["name"])
            yield from read_documents(path, settings, base, log, source["url"])
        elif "stretch" in source:
            settled = settings.model_copy(update=source["reading"])
            start, stop = source["stretch"]
            yield from read_stretch(Path(source["path"]), start, stop, settled, base, log)
        else:
            yield from read_documents(Path(source["path"]), settings, base, log)
