"""The costly part of training, done once for all the sizes of a sweep."""

import json

from vocabsmith.cache.task import Task
from vocabsmith.config.train import Train
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import words_in
from vocabsmith.stages.stored_vocabulary import vocabulary_in
from vocabsmith.steps.train.step import learn


def run(task: Task) -> Json:
    base, sizes = task.optional_input("vocabulary"), task.settings["sizes"]
    settings = Train.model_validate({**task.settings["step"], "size": max(sizes)})
    words = words_in(task.input("words"))
    learned = learn(settings, vocabulary_in(base) if base else None, words, sizes)
    (task.output / "learned.json").write_text(json.dumps(learned))
    return {}
