"""Whether Whisper and CLIP, which compute with token ids, still read a result's ids rightly."""

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.model.architecture import clip_text_config, is_whisper, pooling_of
from vocabsmith.model.config_ids import (
    NO_SPARE_ROWS,
    last_tokens,
    refuse_spare_rows,
    stated_rows,
    whisper_tokens,
)
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer


def end_with(base: Tokenizer, result: Tokenizer, last: tuple[str, ...]) -> bool:
    """Return whether the result's vocabulary ends with these tokens of the base's."""
    return not last or base_ids(base, result)[-len(last) :].tolist() == [base.ids[t] for t in last]


def closing_id(tokenizer: Tokenizer) -> int | None:
    """Return the id of the end-of-text token, if the template puts that after each text."""
    is_closed = Encoder.of(tokenizer).frame()[-1:] == [tokenizer.config.get("eos_token")]
    return tokenizer.role_id("eos_token") if is_closed else None


def require_whisper_tokens(config: Json, base: Tokenizer, result: Tokenizer, label: str) -> None:
    """Raise if this is a Whisper, and the result does not end as the base does."""
    refuse_spare_rows(config, len(base), label)
    if is_whisper(config) and not end_with(base, result, last := whisper_tokens(base)):
        raise VocabsmithError(
            f"{label} computes with the ids from {last[0]} to {last[-1]}, so those tokens have to "
            "end the vocabulary, in order. Adopt only a tokenizer that was made from its own."
        )


def misread_ids(
    before: Json, after: Json, generation: Json, base: Tokenizer, result: Tokenizer
) -> str | None:
    """Return what a model would compute wrongly from the result's ids, with the fix.

    `before` and `after` are the base's and the result's config.json.
    """
    if is_whisper(before) and (last := whisper_tokens(base)):
        return _misread_by_whisper(after, generation, base, result, last)
    if pooling_of(before) == "highest" and not last_tokens(base, "highest"):
        return (
            "It takes a text's embedding from the highest id, which in its own tokenizer is not "
            "the end of a text. Remove weights: true."
        )
    if pooling_of(before) and closing_id(base) is not None:
        return _misread_by_clip(after, base, result)
    return None


def _misread_by_whisper(
    config: Json, generation: Json, base: Tokenizer, result: Tokenizer, last: tuple[str, ...]
) -> str | None:
    if not end_with(base, result, last):
        return f"The tokens from {last[0]} to {last[-1]} do not end the vocabulary, in order."
    if stated_rows(config)[0] > len(result):
        return NO_SPARE_ROWS
    for token, token_id in (generation.get("lang_to_id") or {}).items():
        if token_id != result.ids.get(token, token_id):
            return f"lang_to_id gives {token} the id {token_id}, not {result.ids[token]}."
    return None


def _misread_by_clip(config: Json, base: Tokenizer, result: Tokenizer) -> str | None:
    habit, end = "CLIP takes a text's embedding from the end-of-text token", closing_id(result)
    if end is None:
        return f"{habit}, and the template puts none there. Add special: {{template: bos_eos}}."
    if pooling_of(config) == "eos":
        stated = clip_text_config(config).get("eos_token_id")
        return None if stated == end else f"{habit}, but eos_token_id is {stated}, not {end}."
    last = last_tokens(base, "highest")
    if end == len(result) - 1 or (last and end_with(base, result, last)):
        return None
    return (
        f"{habit}, and with this config looks for that at the highest id. End the steps with "
        f"reorder: {{pin: {{{result.tokens[end]!r}: {len(result) - 1}}}}}."
    )
