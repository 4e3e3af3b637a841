"""Token frequencies of a corpus that is token ids already, counted as it stands."""

import numpy as np

from vocabsmith.cache.task import Task
from vocabsmith.corpus.shards import PARTS
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import store_frequencies
from vocabsmith.stages.stored_shards import are_too_small
from vocabsmith.stages.stored_vocabulary import vocabulary_in


def run(task: Task) -> Json:
    shards = task.inputs("shards")
    frequencies = np.zeros(len(vocabulary_in(task.input("vocabulary"))), np.int64)
    for part in PARTS if are_too_small(shards) else ("train",):
        for shard in shards:
            if name := shard.facts[part].get("id_counts"):
                counts = np.load(shard.path(name))
                frequencies[: len(counts)] += counts
    store_frequencies(frequencies, task.output)
    return {}
