"""Stream a Hub dataset into Arrow shards."""

from vocabsmith.cache.task import Task
from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.hub_dataset import hub_documents
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_shards import base_for_reading, store_documents


def run(task: Task) -> Json:
    log, settings = ReadLog(), Corpus.model_validate(task.settings["reading"])
    batches = hub_documents(settings, task.settings["commit"], base_for_reading(task), log)
    return store_documents(task, batches, log)
