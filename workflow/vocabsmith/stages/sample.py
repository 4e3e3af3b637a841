"""Draw the text that checks, metrics or calibration use."""

import json

from vocabsmith.cache.task import Task
from vocabsmith.corpus.sample import DOCUMENT_CHARACTERS, draw_sample
from vocabsmith.corpus.shards import PARTS, Part, read_part
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_shards import are_too_small

_MOST_NOTES = 10


def run(task: Task) -> Json:
    shards, holdout = task.inputs("shards"), task.inputs("holdout")
    for setting, group in (("", shards), ("The holdout of ", holdout)):
        if group and not any(s.facts[part]["documents"] for s in group for part in PARTS):
            raise VocabsmithError(
                f"{setting}corpora.{task.job.context['corpus']} has no text. "
                "Check its files and its column."
            )
    has_held_out = any(shard.facts["held_out"]["documents"] for shard in shards)
    is_split = has_held_out and not are_too_small(shards)
    wanted: Part = task.settings["part"]
    parts = (wanted,) if is_split else PARTS
    source = holdout if holdout and wanted == "held_out" else shards
    batches = (b for s in source for part in parts for b in read_part(s.facts[part], s.path))
    sample = draw_sample(batches, task.settings["bytes"])
    (task.output / "texts.json").write_text(json.dumps(sample.texts))
    notes = [note for shard in shards + holdout for note in shard.facts["notes"]]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more notes like these were left out."]
    if not (is_split or holdout):
        cause = "is too small for a" if shards[0].facts["holdout"] else "is set to have no"
        notes.append(f"The corpus {cause} held-out part, so checks and figures use training text.")
    if sample.clipped:
        notes.append(
            f"{sample.clipped:,} sampled documents were cut to {DOCUMENT_CHARACTERS:,} characters."
        )
    trained_on = ("train",) if is_split else PARTS
    return {
        "notes": notes,
        "is_held_out": is_split or bool(holdout),
        "documents": len(sample.texts),
        "bytes": sum(len(text.encode()) for text in sample.texts),
        "training_documents": sum(
            s.facts[part]["documents"] for s in shards for part in trained_on
        ),
        "training_bytes": sum(
            sum(s.facts[part]["files"].values()) for s in shards for part in trained_on
        ),
        "skipped_rows": sum(shard.facts["skipped_rows"] for shard in shards + holdout),
    }
