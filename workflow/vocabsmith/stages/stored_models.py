"""What every job on a model reads."""

from pathlib import Path

from vocabsmith.cache.task import Task
from vocabsmith.stages.stored_vocabulary import vocabulary_in
from vocabsmith.tokenizer.tokenizer import Tokenizer

MODEL = "model"


def source_model(task: Task) -> Path:
    """The base's model: downloaded, written for another entry, or in the user's folder."""
    stored = task.optional_input("source")
    return stored.path(MODEL) if stored else Path(task.job.context["source"])


def base_and_result(task: Task) -> tuple[Tokenizer, Tokenizer]:
    return vocabulary_in(task.input("base")), vocabulary_in(task.input("result"))
