"""Read a hand-written list. This runs while planning, so that a bad one is an early error."""

from pathlib import Path

from vocabsmith.cache.task import Task
from vocabsmith.config.vocab import Vocab
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_vocabulary import store_outcome
from vocabsmith.steps.vocab.step import vocab


def run(task: Task) -> Json:
    settings = Vocab.model_validate(task.settings["step"])
    return store_outcome(vocab(settings, Path(task.job.context["root"])), task.output)
