"""Check a saved GGUF file against the result, and against its source if it has one."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vocabsmith.checks.check import Check
from vocabsmith.jsonfiles import Json
from vocabsmith.model.rows import ROWS_PER_BLOCK, RowPlan
from vocabsmith.outputs.export.gguf import runtime, tensors, vocabulary
from vocabsmith.outputs.export.gguf.editing import STOP_KEYS, source_types
from vocabsmith.outputs.export.gguf.gguf_file import Gguf, GgufTensor
from vocabsmith.outputs.export.gguf.vocabulary import (
    GGML,
    MODEL,
    ROLE_KEYS,
    TEMPLATE,
    TOKENS,
    with_defaults,
)
from vocabsmith.outputs.export.source_model import ResultModel
from vocabsmith.tokenizer.chat import chat_templates
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import NO_ID, adoption, base_ids, renamings_since
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import turn_end_tokens


def field_check(
    written: Gguf, source: Gguf | None, base: Tokenizer | None, result: Tokenizer
) -> Check:
    name, fields = "gguf_fields", with_defaults(written.values)
    faults = [*_role_faults(fields, result, is_new=source is None)]
    tokens = written.get(TOKENS)
    if tokens[: len(result)] != vocabulary.spelling(result, written.get(MODEL))[: len(tokens)]:
        faults.append("the tokens are not the result's, in its order")
    faults += [
        f"{key} is {value:,}, for {len(tokens):,} tokens"
        for key, value in fields.items()
        if key.endswith(".vocab_size") and value != len(tokens)
    ]
    if source and base:
        faults += _inherited_faults(fields, source, base, result)
    # A source that frames a text otherwise than its base does goes on doing so.
    is_inherited = source and base and not _frames_alike(with_defaults(source.values), base)
    if not (is_inherited or _frames_alike(fields, result)):
        faults.append("the tokens that are put around a text are not the result's")
    if faults:
        return Check.failure(name, len(fields), f"In the GGUF file, {faults[0]}.")
    claim = "The tokens, the stored ids and the chat template are the result's."
    claim += "" if is_inherited else " So are the tokens that are put around a text."
    return Check.success(name, len(fields), claim)


def _frames_alike(fields: Json, tokenizer: Tokenizer) -> bool:
    is_bert = fields.get(MODEL) == "bert"
    before, after = (
        [fields.get(ROLE_KEYS[f"{role}_token"])]
        * (is_bert or fields.get(f"{GGML}add_{role}_token", 0))
        for role in ("bos", "sep" if is_bert else "eos")
    )
    encoder = Encoder.of(tokenizer)
    (text,), (framed,) = (encoder.encode(["a"], template=flag) for flag in (False, True))
    return [*before, *text, *after] == framed


def _role_faults(fields: dict[str, object], result: Tokenizer, *, is_new: bool) -> Iterator[str]:
    for role, key in ROLE_KEYS.items() if is_new else ():
        token = (role == "unk_token" and result.unknown) or result.config.get(role)
        is_cls = role == "bos_token" and result.family == "WordPiece"
        if token in result.ids and not is_cls and fields.get(key) != result.ids[token]:
            yield f"{key} is not the id of {token!r}"
    if is_new and fields.get(TEMPLATE) != chat_templates(result.config).get("default"):
        yield "the chat template is not the result's"


def _inherited_faults(
    fields: Json, source: Gguf, base: Tokenizer, result: Tokenizer
) -> Iterator[str]:
    origins, is_edited = base_ids(base, result), bool(renamings_since(base, result))
    old = with_defaults(source.values)
    roles = {key: result.role_id(role) for role, key in ROLE_KEYS.items()}
    has_new_frame = vocabulary.has_new_frame(base, result)
    frame = [result.ids[t] for t in Encoder.of(result).frame()] if has_new_frame else []
    for key, new in fields.items():
        is_stop = is_edited and key in STOP_KEYS
        is_id = key.endswith("_token_id") and key in old and old[key] in origins
        if is_id and isinstance(new, int) and not is_stop:
            is_same = new < len(origins) and origins[new] == old[key]
            if not (is_same or (is_edited and new == roles.get(key)) or new in frame):
                yield f"{key} names another token than it did"
    kept = {} if adoption(base, result) else source_types(source, base, result)
    for token_id, kind in kept.items():
        if fields[vocabulary.TYPES][token_id] != kind:
            yield f"{result.tokens[token_id]!r} has another type than in the source"
    stops = {fields.get(key) for key in STOP_KEYS}
    for token in sorted(turn_end_tokens(result) - turn_end_tokens(base)):
        if result.ids[token] not in stops:
            yield f"{token!r} does not end generation"
    templates = chat_templates(result.config)
    is_kept = templates == chat_templates(base.config) and not adoption(base, result)
    if fields.get(TEMPLATE) != (old.get(TEMPLATE) if is_kept else templates.get("default")):
        yield "the chat template is not the result's"


def row_check(
    written: Gguf, source: Gguf, base: Tokenizer, result: Tokenizer, model: ResultModel | None
) -> Check:
    name, before = "gguf_rows", {tensor.name: tensor for tensor in source.tensors}
    if lost := before.keys() - {tensor.name for tensor in written.tensors}:
        return Check.failure(name, len(before), f"The GGUF file lacks {min(lost)}.")
    plan = tensors.row_plan(source, base, result, model, "the source")
    for tensor in written.tensors:
        old = before.get(tensor.name) or before[tensors.EMBEDDINGS]
        if tensor.name not in tensors.TABLES:
            is_same = (tensor.type, tensor.shape) == (old.type, old.shape) and all(
                a == b for a, b in zip(tensor.blocks(), old.blocks(), strict=True)
            )
            fault = None if is_same else "has changed"
        elif tensor.shape[0] != len(written.get(TOKENS)):
            fault = "does not have a row for each token"
        else:
            fault = _table_fault(tensor, old, plan, result, model)
        if fault:
            return Check.failure(name, len(before), f"In the GGUF file, {tensor.name} {fault}.")
    claim = (
        "Each surviving token has the row that it had in the source, each new one starts as "
        "documented, and all other tensors are the same, byte for byte."
    )
    return Check.success(name, len(before), claim)


def _table_fault(
    new: GgufTensor, old: GgufTensor, plan: RowPlan, result: Tokenizer, model: ResultModel | None
) -> str | None:
    after, before, origins = new.rows(), old.rows(), plan.known[: new.shape[0]]
    kept = np.flatnonzero((origins != NO_ID) & (origins < len(before)))
    limit = tensors.rounding_error(new.type)

    def is_near(found: np.ndarray, expected: np.ndarray) -> bool:
        return bool(np.linalg.norm(found - expected) <= limit * np.linalg.norm(expected) + 1e-6)

    for start in range(0, len(kept), ROWS_PER_BLOCK):
        ids = kept[start : start + ROWS_PER_BLOCK]
        ours, theirs = after[ids], before[origins[ids]]
        if not (
            np.array_equal(ours, theirs)
            if new.type == old.type
            else is_near(tensors.values_of(ours, new.type), tensors.values_of(theirs, old.type))
        ):
            return "does not have the source's rows for the surviving tokens"
    starts = tensors.starts_in(before, old.type, plan)
    tuned = model.rows(tensors.TABLES[new.name], plan.pieces) if model else {}
    for row in plan.pieces:
        values = tensors.values_of(after[row : row + 1], new.type)[0]
        expected = tuned[row] if row in tuned else starts(row)
        if not (np.isfinite(values).all() and is_near(values, expected)):
            return f"has a wrong row for the new token {result.readable_at(row)!r}"
    return None


def load_check(file: Path, source: Path) -> Check:
    name = "gguf_loads"
    if reason := runtime.LlamaCpp().absence(runtime.BENCH):
        return Check.not_run(name, reason)
    if (failure := runtime.load_failure(file)) is None:
        return Check.success(name, 1, "llama.cpp loads the model, and runs tokens through it.")
    if runtime.load_failure(source):
        return Check.not_run(name, f"this llama.cpp cannot run the source either: {failure}")
    return Check.failure(name, 1, f"llama.cpp runs the source, but not the result: {failure}")
