"""The ids of bos, eos and pad in a model's configs, after a step has set those roles."""

from vocabsmith.jsonfiles import Json
from vocabsmith.model.architecture import text_sections
from vocabsmith.tokenizer.chat import chat_templates
from vocabsmith.tokenizer.id_map import adoption, base_ids, renamings_since
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import turn_end_tokens

_ROLES = ("bos_token", "eos_token", "pad_token", "sep_token", "cls_token", "mask_token")
_EOS = "eos_token_id"


def changed_roles(base: Tokenizer, result: Tokenizer) -> dict[str, int | None]:
    """Return the new id of each role that has gone to another token, by its config field."""
    if not renamings_since(base, result):
        return {}
    origins, changed = base_ids(base, result), {}
    for role in _ROLES:
        old, new = (one.role_id(role) for one in (base, result))
        if adoption(base, result):
            # BERT's config has no eos, whichever tokenizer it has.
            if old is not None or (new is not None and role in _ROLES[:3]):
                changed[f"{role}_id"] = new
        elif new is not None and (origins[new] != old or is_restated(role, base, result)):
            changed[f"{role}_id"] = new
    return changed


def is_restated(role: str, base: Tokenizer, result: Tokenizer) -> bool:
    """Return whether a step named the pad token again. Many configs, such as Qwen's, lack it."""
    token = result.config.get(role) or ""
    steps = renamings_since(base, result)
    return role == "pad_token" and any(step.former.get(token) == token for step in steps)


def stop_ids(base: Tokenizer, result: Tokenizer, old_stops: list[int]) -> list[int]:
    """Return the ids that end generation, or none if the steps changed nothing about that.

    They are the new ends of a text and of a turn, and the tokens that ended it before.
    """
    has_new_turns = chat_templates(base.config) != chat_templates(result.config)
    if not (_EOS in changed_roles(base, result) or has_new_turns):
        return []
    ends = sorted(
        turn_end_tokens(result), key=lambda token: token != result.config.get("eos_token")
    )
    heirs = [i for i, old in enumerate(base_ids(base, result).tolist()) if old in old_stops]
    return list(dict.fromkeys([*(result.ids[token] for token in ends), *heirs]))


def stops_of(model: Json, generation: Json) -> list[int]:
    """Return the ids that end generation. config.json counts only without a generation config."""
    sections = [generation] if generation else [section for _, section in text_sections(model)]
    found: int | list[int] = next((s[_EOS] for s in sections if s.get(_EOS) is not None), [])
    return found if isinstance(found, list) else [found]


def write_roles(model: Json, generation: Json, roles: dict[str, int | None]) -> None:
    """Put each role's id into both configs, in place."""
    for key, token_id in roles.items():
        is_usual = key.removesuffix("_id") in _ROLES[:3]
        for _, section in text_sections(model):
            if key in section or (is_usual and "vocab_size" in section):
                section[key] = token_id
        if generation and is_usual:
            generation[key] = token_id
