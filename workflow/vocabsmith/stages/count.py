"""Count the words in one share of a shard."""

import json

from vocabsmith.cache.task import Task
from vocabsmith.corpus.shards import PARTS, Part, read_part
from vocabsmith.counting.count import word_counter
from vocabsmith.counting.word_files import write_words
from vocabsmith.jsonfiles import Json
from vocabsmith.progress import progress_bar
from vocabsmith.stages.stored_counts import SET_ASIDE, WORDS
from vocabsmith.stages.stored_shards import are_too_small
from vocabsmith.tokenizer.front_end import FrontEnd


def run(task: Task) -> Json:
    shard, part = task.input("shard"), task.settings["part"]
    method = _count(task, part, WORDS)
    # If the whole corpus proves too small to hold anything out, the merge takes these back.
    has_set_aside = part == "train" and are_too_small([shard])
    has_set_aside = has_set_aside and shard.facts["held_out"]["documents"] > 0
    if has_set_aside:
        _count(task, "held_out", SET_ASIDE)
    is_first = task.settings["share"][0] == 0
    return {
        "method": method,
        "has_set_aside": has_set_aside,
        "documents": [shard.facts[name]["documents"] * is_first for name in PARTS],
    }


def _count(task: Task, part: Part, name: str) -> str:
    shard, share = task.input("shard"), tuple(task.settings["share"])
    front_end = json.loads(task.input("front_end").path("front_end.json").read_bytes())
    counter = word_counter(FrontEnd.from_json(front_end))
    total = sum(shard.facts[part]["files"].values()) // share[1]
    with progress_bar("Counting", total=total) as bar:
        for batch in read_part(shard.facts[part], shard.path, share):
            counter.add(batch["text"])
            bar.update(batch["text"].nbytes)
    write_words(counter.table(), task.output / name)
    return counter.method
