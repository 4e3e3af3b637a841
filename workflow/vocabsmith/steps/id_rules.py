"""What holds for ids after any step, whichever tokens it adds, drops or moves."""

import re
from dataclasses import replace

from vocabsmith.config.step import StepSettings
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.computed_ids import closing_id, end_with
from vocabsmith.model.config_ids import TIMESTAMPS_LAST, whisper_tokens
from vocabsmith.model.role_ids import changed_roles
from vocabsmith.model.stored_ids import with_new_ids
from vocabsmith.steps.constraints import Constraints
from vocabsmith.tokenizer.files import CONFIG_FILE
from vocabsmith.tokenizer.id_map import new_names
from vocabsmith.tokenizer.tokenizer import Tokenizer

_FOUND_BY_NAME = re.compile(
    r"<\|(endoftext|startoftranscript|startofprev|translate|transcribe|notimestamps|[\d.]+)\|>"
)


def with_ids_followed(
    before: Tokenizer, after: Tokenizer, constraints: Constraints, step: StepSettings
) -> Tokenizer:
    """Return `after` with the ids in its config renumbered. Raise if an id lost its meaning."""
    require_same_meanings(before, after, constraints, step)
    config = with_new_ids(after.config, CONFIG_FILE, before, after, constraints.id_fields)
    return after if config == after.config else replace(after, config=config)


def require_same_meanings(
    before: Tokenizer, after: Tokenizer, constraints: Constraints, step: StepSettings
) -> None:
    """Raise if Whisper or CLIP would misread the ids after this step."""
    if not end_with(before, after, constraints.last_tokens(before)):
        require_room(before, constraints, step)
    is_whisper = bool(whisper_tokens(before))
    if is_whisper and (names := list(filter(_FOUND_BY_NAME.fullmatch, new_names(before, after)))):
        raise VocabsmithError(
            f"{step.kind}: transformers finds Whisper's {names[0]} by its name. Rename "
            "<|startoflm|> instead, or the token of a language that you do not need."
        )
    needs_end = (is_whisper or constraints.pooling) and closing_id(before) is not None
    if needs_end and ("eos_token_id" in changed_roles(before, after) or closing_id(after) is None):
        raise VocabsmithError(
            f"{step.kind}: the base's model computes with {before.config['eos_token']}, so that "
            "has to keep the role eos and end each text. Remove roles.eos and template."
        )


def require_room(tokenizer: Tokenizer, constraints: Constraints, step: StepSettings) -> None:
    """Raise if no token can follow this vocabulary's last."""
    if not (last := constraints.last_tokens(tokenizer)):
        return
    advice = (
        "Use rename to give a new name to a special token that you do not need."
        if step.changes_special_tokens
        else "Use train with this base, which puts the tokens that it learns before it."
    )
    habit = TIMESTAMPS_LAST
    if not whisper_tokens(tokenizer):
        habit = "the base's model finds the end of a text by its highest id"
        advice += (
            " Or, if eos_token_id is 2 in the base's config.json, make it "
            f"{constraints.tokens - len(last)} in a copy of the base."
        )
    raise VocabsmithError(f"{step.kind}: {habit}, so {last[-1]} has to stay last. {advice}")
