"""Turn word counts into token frequencies."""

import pyarrow as pa

from vocabsmith.cache.task import Task
from vocabsmith.counting.frequencies import streamed_frequencies
from vocabsmith.counting.word_files import word_batches
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import WORDS, store_frequencies
from vocabsmith.stages.stored_vocabulary import vocabulary_in


def run(task: Task) -> Json:
    batches = word_batches(task.input("words").path(WORDS))
    slices = (pa.Table.from_batches([batch]) for batch in batches)
    store_frequencies(
        streamed_frequencies(vocabulary_in(task.input("vocabulary")), slices), task.output
    )
    return {}
