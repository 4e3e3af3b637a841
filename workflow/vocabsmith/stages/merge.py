"""Add up word counts: of some shards, of a whole corpus, or of the corpora in a mix."""

from vocabsmith.cache.task import Task
from vocabsmith.corpus.shards import is_too_small
from vocabsmith.counting.word_files import merge_words, mix_weights
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_counts import SET_ASIDE, WORDS


def run(task: Task) -> Json:
    counts, settings = task.inputs("counts"), task.settings
    words = [stored.path(WORDS) for stored in counts]
    set_aside = [stored.path(SET_ASIDE) for stored in counts if stored.facts["has_set_aside"]]
    train, held_out = map(sum, zip(*(stored.facts["documents"] for stored in counts), strict=True))
    if (holdout := settings.get("holdout")) is not None:
        if not train + held_out:
            corpus = task.job.context["corpus"]
            raise VocabsmithError(f"corpora.{corpus} has no text. Check its files and its column.")
        words += set_aside if is_too_small(train, held_out, holdout) else []
        set_aside = []
    weights = mix_weights(words, settings["shares"]) if "shares" in settings else None
    merge_words(words, task.output / WORDS, weights)
    if set_aside:
        merge_words(set_aside, task.output / SET_ASIDE)
    return {
        "method": counts[0].facts["method"],
        "has_set_aside": bool(set_aside),
        "documents": [train, held_out],
        "weights": weights,
    }
