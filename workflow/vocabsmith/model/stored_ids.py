"""The ids in a published config: each follows its token, or the run stops."""

import copy

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.model.id_fields import Declared, IdField, id_fields, unfamiliar_fields
from vocabsmith.tokenizer.id_map import NO_ID, result_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer


def with_new_ids(
    config: Json, file: str, base: Tokenizer, result: Tokenizer, declared: Declared
) -> Json:
    """Return a copy of a config of the base's, with the result's ids."""
    require_decided(config, file, base, result, declared)
    config = copy.deepcopy(config)
    fields = list(id_fields(config, declared))
    moved = result_ids(base, result).tolist() if fields else []

    def new_id(old: int) -> int | None:
        return old if old >= len(base) else None if moved[old] == NO_ID else moved[old]

    for field in fields:
        if not field.optional and (lost := [old for old in field.ids if new_id(old) is None]):
            raise lost_token(field, file, base, lost[0])
        field.renumber(new_id)
    return config


def require_decided(
    config: Json, file: str, base: Tokenizer, result: Tokenizer, declared: Declared
) -> None:
    """Raise for a field that would be stale if it held token ids, unless the user has said."""
    for field in unfamiliar_fields(config, declared):
        ids = [i for i in field.ids if i < len(base)]
        moved = result_ids(base, result).tolist() if ids else []
        if (old := next((i for i in ids if moved[i] != i), None)) is not None:
            now = "is gone" if moved[old] == NO_ID else f"now has id {moved[old]:,}"
            name = field.name[:100]
            raise VocabsmithError(
                f"{name} in the base's {file} holds {old}, and vocabsmith does not know that "
                f"field. As a token id it means {base.readable_at(old)[:50]!r}, which {now}. If it "
                f"is one, give the entry id_fields: {{{name}: true}}; if not, {{{name}: false}}."
            )


def lost_token(field: IdField, file: str, base: Tokenizer, token_id: int) -> VocabsmithError:
    """Return the error for a field that names a token which the result lacks."""
    return VocabsmithError(
        f"{field.name} in the {file} of the base is {token_id}, the token "
        f"{base.readable_at(token_id)!r}, which the result does not have. "
        f"Keep or add that token, or take it out of {file} in a copy of the base."
    )
