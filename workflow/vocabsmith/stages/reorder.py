"""Run a reorder step. Its frequencies are the old ones under new ids."""

from vocabsmith.cache.task import Task
from vocabsmith.config.reorder import Reorder
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import frequencies_in, store_frequencies
from vocabsmith.stages.stored_vocabulary import store_outcome, vocabulary_in
from vocabsmith.steps.demands import Demands
from vocabsmith.steps.reorder import reorder


def run(task: Task) -> Json:
    vocabulary = vocabulary_in(task.input("vocabulary"))
    frequencies = frequencies_in(task.input("frequencies"))
    settings = Reorder.model_validate(task.settings["step"])
    outcome = reorder(
        vocabulary, settings, frequencies.tolist(), Demands(**task.settings["demands"])
    )
    store_frequencies(
        frequencies[[vocabulary.ids[t] for t in outcome.vocabulary.tokens]], task.output
    )
    return store_outcome(outcome, task.output)
