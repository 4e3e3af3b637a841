"""Run a reorder step. Its frequencies are the old ones under new ids."""

from vocabsmith.cache.task import Task
from vocabsmith.config.reorder import Reorder
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import frequencies_in, store_frequencies
from vocabsmith.stages.stored_vocabulary import store_outcome, vocabulary_in
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.reorder import reorder


def run(task: Task) -> Json:
    tokenizer = vocabulary_in(task.input("vocabulary"))
    frequencies = frequencies_in(task.input("frequencies"))
    settings = Reorder.model_validate(task.settings["step"])
    outcome = reorder(
        tokenizer, settings, frequencies.tolist(), Constraints(**task.settings["constraints"])
    )
    store_frequencies(
        frequencies[[tokenizer.ids[t] for t in outcome.tokenizer.tokens]], task.output
    )
    return store_outcome(outcome, task.output)
