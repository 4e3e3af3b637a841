"""Turn word counts into token frequencies."""

from vocabsmith.cache.task import Task
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import store_frequencies, words_in
from vocabsmith.stages.stored_vocabulary import vocabulary_in


def run(task: Task) -> Json:
    tokenizer, words = vocabulary_in(task.input("vocabulary")), words_in(task.input("words"))
    store_frequencies(token_frequencies(tokenizer, words), task.output)
    return {}
