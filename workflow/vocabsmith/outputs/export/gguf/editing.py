"""Give the base's own GGUF file the result's vocabulary, and rows that match it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from xxhash import xxh3_64

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.role_ids import changed_roles, stop_ids
from vocabsmith.outputs.export.gguf import tensors, vocabulary
from vocabsmith.outputs.export.gguf.gguf_file import ARCHITECTURE, Gguf, field
from vocabsmith.outputs.export.gguf.vocabulary import GGML, MODEL, PRE, ROLE_KEYS, TEMPLATE, TOKENS
from vocabsmith.outputs.export.scored_pieces import TokenType, token_types
from vocabsmith.outputs.export.source_model import ResultModel, not_the_base
from vocabsmith.tokenizer.chat import chat_templates
from vocabsmith.tokenizer.id_map import NO_ID, adoption, result_ids
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

STOP_KEYS = (ROLE_KEYS["eos_token"], vocabulary.END_OF_TURN, f"{GGML}eom_token_id")
_ID_LIST = re.compile(r"(\.suppress_tokens|token_ids)$")
_FILLER = re.compile(r"\[PAD\d+\]")


def require_base(source: Gguf, base: Tokenizer, label: str) -> None:
    """Raise unless this is one whole model with the base's tokens."""
    if source.get("split.count", 1) > 1:
        raise VocabsmithError(
            f"{label} is one part of a split model. Join them with llama-gguf-split --merge."
        )
    if (model := source.get(MODEL)) not in vocabulary.KNOWN_MODELS or TOKENS not in source.fields:
        raise VocabsmithError(
            f"{label} has {f'the vocabulary {model!r}' if model else 'no vocabulary'}, which "
            "cannot be edited. Give the language model's file, not a projector or an adapter."
        )
    if cause := _mismatch(source, base):
        raise not_the_base(label, cause)
    tensors.find_tables(source, label)


def _mismatch(source: Gguf, base: Tokenizer) -> str | None:
    names = source.get(TOKENS)
    types = source.get(vocabulary.TYPES) or [TokenType.NORMAL] * len(names)
    # Converters fill up spare rows, and may rename a token that they take to be unused.
    used = {
        token_id: name
        for token_id, (name, kind) in enumerate(zip(names, types, strict=False))
        if kind != TokenType.UNUSED and not _FILLER.fullmatch(name)
    }
    elsewhere = set(used.values())
    for token_id, spelt in enumerate(vocabulary.spelling(base, source.get(MODEL))):
        token, found = base.tokens[token_id], names[token_id] if token_id < len(names) else None
        if is_placeholder(token):
            is_free = token_id not in used or types[token_id] == TokenType.NORMAL
        elif token in base.added_tokens:
            # They also respell the spaces in an added token.
            is_free = token not in elsewhere and not (
                token in base.special_tokens and token_id in used
            )
        else:
            is_free = False
        if found not in (token, spelt) and not is_free:
            has = f"is {found!r}" if found else "is missing"
            return f"its token {token_id:,} {has}, where the base has {token!r}"
    if beyond := [token_id for token_id in used if token_id >= len(base)]:
        return (
            f"it has {len(beyond):,} tokens after the base's last, such as {used[beyond[0]]!r}. "
            "To keep them, use the file itself as the base"
        )
    return None


def refuse_dropped_ids(source: Gguf) -> None:
    """Raise if the model generates text. It could choose an id that is out of use."""
    architecture = source.get(ARCHITECTURE)
    is_encoder = source.get(MODEL) == "bert" or architecture == "t5encoder"
    if not is_encoder and source.get(f"{architecture}.attention.causal", True):
        raise VocabsmithError(
            "with ids: keep, the model keeps the rows of dropped tokens. llama.cpp would go on "
            "choosing them, and leave those words out of its text. Use ids: compact."
        )


def _require_named_tokens(source: Gguf, result: Tokenizer) -> None:
    """Raise if a Phi-3 would lack a token that llama.cpp needs to load it."""
    is_phi_3 = vocabulary.is_phi_3(source.get("general.name", ""))
    for token in ("<unk>", "<s>", "</s>", "<|endoftext|>") if is_phi_3 else ():
        if token not in result.ids:
            raise VocabsmithError(
                f"llama.cpp looks for {token!r} by name in a Phi-3 model, and the result does not "
                "have it. List it in the subset's keep_tokens, and do not rename it."
            )


def require_same_layers(source: Path, model: Path) -> None:
    """Raise if `model` differs from `source` in more than its tables. An export would lose that."""
    # By content: calibrate may put a prefix on the names.
    before = {checksum for _, checksum in _layers(source)}
    for name, checksum in _layers(model):
        if checksum not in before:
            raise VocabsmithError(
                f"it moves only the rows of tokens, but {name} of the result's model has "
                "changed too. Remove it, and convert the folder model/ with the runtime's own tool."
            )


def _layers(folder: Path) -> Iterable[tuple[str, int]]:
    """Yield each tensor that is not a table, with its checksum."""
    model = ModelFolder(folder)
    for tensor in (t for t in model.checkpoint.tensors if t.name not in model.tables):
        checksum = xxh3_64()
        for block in tensor.blocks():
            checksum.update(block)
        yield tensor.name, checksum.intdigest()


def edit(
    source: Gguf,
    base: Tokenizer,
    result: Tokenizer,
    model: ResultModel | None,
    target: Path,
    label: str,
) -> Json:
    """Write the edited file, and return its figures. The result's `model` gives the new rows."""
    require_base(source, base, label)
    _require_named_tokens(source, result)
    if len(result.dropped_ids) > len(base.dropped_ids):
        refuse_dropped_ids(source)
    plan = tensors.row_plan(source, base, result, model, label)
    edited, notes = tensors.edited_tensors(source, plan, model, label)
    fields, is_adopted = dict(source.fields), adoption(base, result)
    fields.pop("tokenizer.huggingface.json", None)
    changes = _id_fields(source, base, result, notes)
    if is_adopted:
        fields = {key: held for key, held in fields.items() if not key.startswith("tokenizer.")}
        fields |= {k: source.fields[k] for k in [f"{GGML}token_type_count"] if k in source.fields}
        changes |= vocabulary.pipeline_fields(result) | vocabulary.role_fields(result)
    elif source.get(MODEL) == "gpt2" and source.get(PRE, "default") == "default":
        changes[PRE] = vocabulary.pre_for(result) or "default"
    if is_adopted or vocabulary.has_new_frame(base, result):
        changes |= vocabulary.frame_fields(result)
    if is_adopted or chat_templates(base.config) != chat_templates(result.config):
        fields = {key: held for key, held in fields.items() if not key.startswith(TEMPLATE)}
        changes |= vocabulary.template_fields(result)
    fields.pop(f"{GGML}scores", None)
    changes |= vocabulary.list_fields(result, changes.get(MODEL, source.get(MODEL)), plan.rows)
    if not is_adopted:
        for token_id, kind in source_types(source, base, result).items():
            changes[vocabulary.TYPES][token_id] = kind
    if (size := f"{source.get(ARCHITECTURE)}.vocab_size") in fields:
        changes[size] = plan.rows
    for key, value in changes.items():
        if value is None:
            fields.pop(key, None)
        else:
            is_same_type = key in fields and type(value) is int
            fields[key] = replace(fields[key], value=value) if is_same_type else field(value)
    Gguf(fields, edited).write(target)
    return {"new_rows": len(plan.pieces), "notes": notes}


def source_types(source: Gguf, base: Tokenizer, result: Tokenizer) -> dict[int, int]:
    """Return the source's type of each token that no step has changed, by the result's id."""
    # llama.cpp shows a user-defined token, such as <tool_call>, and hides a control token.
    names, stated = source.get(TOKENS), source.get(vocabulary.TYPES) or []
    spelt = vocabulary.spelling(result, source.get(MODEL))
    before, after = token_types(base), token_types(result)
    return {
        new: stated[old]
        for old, new in enumerate(result_ids(base, result).tolist()[: len(stated)])
        if new != NO_ID
        and (names[old], before[old]) == (spelt[new], after[new])
        and stated[old] != TokenType.UNUSED
    }


def _id_fields(source: Gguf, base: Tokenizer, result: Tokenizer, notes: list[str]) -> Json:
    """Return the new value of each field that holds ids; None for one that has to go."""
    moved = dict(enumerate(result_ids(base, result).tolist()))
    # The file may leave some to llama.cpp, whose defaults hold only for the base's order.
    stated = vocabulary.with_defaults(source.values)
    old = {
        key: value
        for key, value in stated.items()
        if key.endswith("_token_id") and type(value) is int
    }
    ids: Json = {key: None if moved.get(i, NO_ID) == NO_ID else moved[i] for key, i in old.items()}
    roles = vocabulary.role_fields(result)
    changed = {ROLE_KEYS.get(key.removesuffix("_id")) for key in changed_roles(base, result)}
    ids |= {
        key: i for key, i in roles.items() if key in changed or (key in ids and ids[key] is None)
    }
    old_stops = [old[key] for key in STOP_KEYS if key in old]
    ids |= zip(STOP_KEYS, stop_ids(base, result, old_stops), strict=False)
    for key in (key for key, i in ids.items() if i is None and key in source.fields):
        if not key.startswith("tokenizer.") and old[key] in moved:
            raise VocabsmithError(
                f"{key} in the GGUF file is {base.tokens[old[key]]!r}, which the result does not "
                "have. Keep or add that token."
            )
        notes.append(f"{key} in the GGUF file named a token that is gone, and was left out.")
    for key in filter(_ID_LIST.search, stated):
        ids[key] = [moved[i] for i in stated[key] if moved.get(i, NO_ID) != NO_ID]
    return ids
