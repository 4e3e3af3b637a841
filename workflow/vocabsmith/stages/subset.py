"""Run a subset step."""

from vocabsmith.cache.task import Task
from vocabsmith.config.subset import Subset
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import frequencies_in, words_in
from vocabsmith.stages.stored_vocabulary import store_outcome, vocabulary_in
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.subset.evidence import Evidence
from vocabsmith.steps.subset.step import subset


def run(task: Task) -> Json:
    evidence = None
    if words := task.optional_input("words"):
        held_out = task.optional_input("held_out_words")
        frequencies = frequencies_in(task.input("frequencies"))
        evidence = Evidence(words_in(words), frequencies, words_in(held_out) if held_out else None)
    outcome = subset(
        vocabulary_in(task.input("vocabulary")),
        Subset.model_validate(task.settings["step"]),
        evidence,
        Constraints(**task.settings["constraints"]),
    )
    return store_outcome(outcome, task.output)
