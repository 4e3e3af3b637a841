"""Check that the result can do what the base could, as their users load them."""

from collections.abc import Set
from pathlib import Path
from typing import Any

from vocabsmith.checks.acceptance import way_out
from vocabsmith.checks.check import Check, ReportPart
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.tokenizer.chat import sample_conversations, with_fixed_date
from vocabsmith.tokenizer.files import CONFIG_FILE, read_configs, tokenizer_files
from vocabsmith.tokenizer.named_classes import load_as, own_methods
from vocabsmith.tokenizer.own_class import language_modes
from vocabsmith.tokenizer.private import private_names, private_note, shareable
from vocabsmith.tokenizer.roles import (
    CLASS_SETTINGS,
    NOT_CARRIED,
    PLAIN_CLASSES,
    named_class,
    role_tokens,
)
from vocabsmith.tokenizer.split_files import names_class
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NAME, _CLASS_KEPT = "abilities", "class_kept"
# A class with one of these encodes or decodes otherwise than the generic one.
_CODING_METHODS = ("__call__", "_encode_plus", "decode", "_decode", "set_src_lang_special_tokens")
_SETTINGS = (
    *CLASS_SETTINGS,
    *("model_max_length", "split_special_tokens", "response_template", "chat_control_tokens"),
    "sanitize_control_tokens",
)
# The last four are written from tokenizer.json, whatever the base's config says.
_COMPARED_OTHERWISE = (
    *(*_SETTINGS, "chat_template"),
    *("add_prefix_space", "do_lower_case", "strip_accents", "tokenize_chinese_chars"),
)


def compare_abilities(
    original: Path, folder: Path, result: Tokenizer, asked: Set[str]
) -> ReportPart:
    """Compare the two through AutoTokenizer: settings, roles, chat prompts and class.

    `original` has the base's own files. `asked` names the settings that the steps change.
    """
    files = tokenizer_files(original, "the base")
    stated, model_config = read_configs(files)
    if "tokenizer.json" not in files and not names_class(stated, model_config):
        like = "BERT" if result.family == "WordPiece" else "GPT-2"
        note = (
            f"The base's files do not say how text is split, so it is split as in {like}. If that "
            f"is wrong, name its class as tokenizer_class in a {CONFIG_FILE} beside them."
        )
        return ReportPart(notes=[note])
    if files.keys().isdisjoint((CONFIG_FILE, "config.json")):
        return ReportPart()
    try:
        before = load_as("AutoTokenizer", original)
    except Exception as error:
        reason = f"AutoTokenizer does not load the base here ({type(error).__name__})."
        return ReportPart([Check.not_run(_NAME, reason), *_lost_code(stated)])
    try:
        after = load_as("AutoTokenizer", folder)
    except Exception as error:
        return ReportPart([Check.failure(_NAME, 1, f"AutoTokenizer does not load it: {error}")])
    # A model's type can force a class on its files. That class's defaults are not the files'.
    implied = named_class(stated, model_config.get("model_type"))
    is_forced = implied != type(before).__name__ and (implied or "tokenizer_class" in stated)
    unstated = set(CLASS_SETTINGS) - stated.keys() if is_forced else set()
    old, new = (_abilities(loaded, result, asked | unstated) for loaded in (before, after))
    if is_forced or implied in PLAIN_CLASSES:
        old = {k: v for k, v in old.items() if not k.endswith("_token") or k in stated}
    if type(before) is type(after):
        old |= language_modes(before, result)
        new |= language_modes(after, result)
    carried = _carried_settings(stated, asked)
    old |= carried
    written = read_json(folder / CONFIG_FILE)
    new |= {name: written.get(name) for name in carried}
    lost = _lost_class(before, after)
    checks, notes = lost.checks or _lost_code(stated), lost.notes
    if private := [name for name in private_names(stated) if not NOT_CARRIED.fullmatch(name)]:
        notes.append(private_note([f"{name[:100]} in {CONFIG_FILE}" for name in private]))
    for name, value in old.items():
        if not _is_same(value, new.get(name), before, result):
            detail = f"{name} was {_short(value)} in the base, and is {_short(new.get(name))}."
            return ReportPart([Check.failure(_NAME, len(old), detail), *checks], notes)
    kinds = ["settings", "roles"]
    kinds += ["chat prompts"] * any(name.startswith("the prompt") for name in old)
    kinds += ["language switching"] * any("=" in name for name in old)
    claim = f"Through AutoTokenizer, these are as in the base: {', '.join(kinds)}."
    return ReportPart([Check.success(_NAME, len(old), claim), *checks], notes)


def _is_same(old: Any, new: Any, before: Any, result: Tokenizer) -> bool:
    """Compare two settings. Two numbers are the same if they are one token's old and new id."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        old, new = list(old.values()), [new[key] for key in old]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_is_same(*pair, before, result) for pair in zip(old, new, strict=True))
    if type(old) is type(new) is int and old != new and 0 <= old < len(before):
        return bool(result.ids.get(before.convert_ids_to_tokens(old)) == new)
    return bool(old == new)


def _abilities(loaded: Any, result: Tokenizer, skipped: Set[str]) -> Json:
    """Return a loaded tokenizer's settings, roles and prompts, but for those `skipped`."""
    found: Json = {name: getattr(loaded, name, None) for name in _SETTINGS}
    if "model_input_names" not in skipped:
        found |= {f"returning {name}": True for name in found.pop("model_input_names")}
    roles = role_tokens(loaded.special_tokens_map)
    found |= {role: token for role, token in roles.items() if token in result.special_tokens}
    if not any(key == "chat_template" or key.endswith("_token") for key in skipped):
        found |= rendered_prompts(loaded)
    return {name: value for name, value in found.items() if name not in skipped}


def _carried_settings(stated: Json, asked: Set[str]) -> Json:
    """Return every other setting that the base's config states, familiar or not."""
    return {
        name: value
        for name, value in shareable(stated).items()
        if value not in (None, [], "")
        and not (name in asked or name in _COMPARED_OTHERWISE or name.endswith("_token"))
        and not NOT_CARRIED.fullmatch(name)
    }


def rendered_prompts(loaded: Any) -> dict[str, str]:
    """Render each sample conversation that a tokenizer's or a processor's templates accept.

    Each template's source is included, so that one which accepts none is still compared.
    """
    stored = getattr(loaded, "chat_template", None) or {}
    prompts = {}
    for name, template in (stored if isinstance(stored, dict) else {None: stored}).items():
        for messages, tools in sample_conversations():
            roles = ", ".join(message["role"] for message in messages)
            label = (
                f"the prompt{f' {name!r}' * bool(name)} for {roles}{' with tools' * bool(tools)}"
            )
            try:
                prompts[label] = loaded.apply_chat_template(
                    messages,
                    tools=tools,
                    chat_template=with_fixed_date(template),
                    tokenize=False,
                    add_generation_prompt=True,
                )
            except Exception:  # Templates refuse the conversations that they do not support.
                continue
        prompts[f"the chat template{f' {name!r}' * bool(name)}"] = template.replace("\r\n", "\n")
    return prompts


def _lost_class(before: Any, after: Any) -> ReportPart:
    """Fail if the base's class encoded or decoded in its own way. Lost helpers get a note."""
    name, methods = type(before).__name__, own_methods(type(before))
    if type(before) is type(after) or name in PLAIN_CLASSES or not methods:
        return ReportPart()
    switches = hasattr(before, "src_lang") or hasattr(before, "set_prefix_tokens")
    detail = (
        f"{name} would not load the result as it is saved, so it has the generic class, which "
        f"lacks that class's {'language switching' if switches else ', '.join(methods[:3])}."
    )
    if not switches and set(methods).isdisjoint(_CODING_METHODS):
        return ReportPart(notes=[detail])
    detail += way_out(_CLASS_KEPT, "you can do without that")
    return ReportPart([Check.failure(_CLASS_KEPT, 1, detail)])


def _lost_code(stated: Json) -> list[Check]:
    """Fail if the base names tokenizer code of its own, which the result does not have."""
    detail = (
        f"The base's {CONFIG_FILE} names code of its own (auto_map), which vocabsmith never runs. "
        "The result has only what tokenizer.json describes."
    ) + way_out(_CLASS_KEPT, "that is enough")
    named = stated.get("auto_map")
    # A processor's code is often named here too.
    is_own = isinstance(named, list) or "AutoTokenizer" in (named or ())
    return [Check.failure(_CLASS_KEPT, 1, detail)] if is_own else []


def _short(value: Any) -> str:
    return repr(value) if len(repr(value)) <= 120 else f"{repr(value)[:120]}…"
