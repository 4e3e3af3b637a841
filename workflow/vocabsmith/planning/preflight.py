"""Errors that can be known before any job starts.

Imports are local, because a rerun with nothing to do needs none of them.
"""

from vocabsmith.cache.entry import Stored
from vocabsmith.config.entry import Entry, Step
from vocabsmith.config.train import Train
from vocabsmith.jsonfiles import Json
from vocabsmith.model.config_ids import refuse_uncalibratable, refuse_unsupported
from vocabsmith.model.loading import require_torch
from vocabsmith.tokenizer.front_end import FrontEnd


def refuse_impossible_step(stored: Stored, step: Step, constraints: Json) -> None:
    from vocabsmith.stages.stored_vocabulary import vocabulary_in
    from vocabsmith.steps.constraints import Constraints

    if step.subset:
        from vocabsmith.steps.subset.step import refuse_impossible

        refuse_impossible(vocabulary_in(stored), step.subset, Constraints(**constraints))
    elif step.reorder and step.reorder.pin:
        from vocabsmith.steps.reorder import pins

        pins(vocabulary_in(stored), step.reorder, Constraints(**constraints))
    elif step.train:
        from vocabsmith.steps.train.blank import blank_tokenizer

        blank_tokenizer(step.train, vocabulary_in(stored))
    elif step.extend:
        from vocabsmith.steps.extend import word_forms

        word_forms.refuse_impossible(vocabulary_in(stored), step.extend)


def training_start(settings: Train) -> tuple[FrontEnd, bool]:
    """The front end of a tokenizer trained from scratch, and whether it will have bytes."""
    from vocabsmith.steps.train.blank import blank_tokenizer, training_front_end

    blank = blank_tokenizer(settings, None)
    has_bytes = blank.is_byte_level or bool(blank.model.get("byte_fallback"))
    return training_front_end(settings, None), has_bytes


def refuse_without_torch(entry: Entry) -> None:
    for setting in entry.given("calibrate", "evaluate"):
        require_torch(setting)


def refuse_impossible_model(entry: Entry, model_config: Json, label: str) -> None:
    refuse_unsupported(model_config, label)
    if entry.calibrate:
        refuse_uncalibratable(model_config, label)
