"""Run an extend step."""

from vocabsmith.cache.task import Task
from vocabsmith.config.extend import Extend
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import words_in
from vocabsmith.stages.stored_vocabulary import store_outcome, vocabulary_in
from vocabsmith.steps.extend.step import extend


def run(task: Task) -> Json:
    words = task.optional_input("words")
    outcome = extend(
        vocabulary_in(task.input("vocabulary")),
        Extend.model_validate(task.settings["step"]),
        words_in(words) if words else None,
    )
    return store_outcome(outcome, task.output)
