"""Run a train step."""

import json

from vocabsmith.cache.task import Task
from vocabsmith.config.train import Train
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import words_in
from vocabsmith.stages.stored_vocabulary import store_outcome, vocabulary_in
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.train.step import train


def run(task: Task) -> Json:
    base, learned = task.optional_input("vocabulary"), task.optional_input("learned")
    outcome = train(
        Train.model_validate(task.settings["step"]),
        vocabulary_in(base) if base else None,
        words_in(task.input("words")),
        json.loads(learned.path("learned.json").read_bytes()) if learned else None,
    )
    return store_outcome(Constraints(**task.settings["constraints"]).met_by(outcome), task.output)
