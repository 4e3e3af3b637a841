"""What holds for ids after any step, whichever tokens it adds, drops or moves."""

from dataclasses import replace

from vocabsmith.config.step import StepSettings
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.stored_ids import with_new_ids
from vocabsmith.steps.constraints import Constraints
from vocabsmith.tokenizer.files import CONFIG_FILE
from vocabsmith.tokenizer.id_map import base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer


def with_ids_followed(
    before: Tokenizer, after: Tokenizer, constraints: Constraints, step: StepSettings
) -> Tokenizer:
    """Return `after` with the ids in its config renumbered. Raise if an id lost its meaning."""
    if last := constraints.last_tokens(before):
        expected = [before.ids[token] for token in last]
        if base_ids(before, after)[-len(last) :].tolist() != expected:
            raise _no_room_at_the_end(last, step)
    config = with_new_ids(after.config, CONFIG_FILE, before, after, constraints.id_fields)
    return after if config == after.config else replace(after, config=config)


def _no_room_at_the_end(last: tuple[str, ...], step: StepSettings) -> VocabsmithError:
    habit = (
        f"Whisper takes every id after its special tokens for a timestamp, so {last[-1]}"
        if len(last) > 1
        else f"the base's model finds the end of a text by its highest id, so {last[-1]}"
    )
    advice = (
        "Use rename to give a new name to a special token that you do not need."
        if step.changes_special_tokens
        else "Use train with this base, which puts the tokens that it learns before it."
    )
    return VocabsmithError(f"{step.kind}: {habit} has to stay the last token. {advice}")
