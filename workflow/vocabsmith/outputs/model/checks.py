"""Checks that a written model still is its base, apart from the vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocabsmith.checks.check import AWKWARD_TEXTS, Check
from vocabsmith.checks.reloading import leading_texts, reload_check
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.checkpoint import Checkpoint
from vocabsmith.model.configs import Configs
from vocabsmith.model.embeddings import find_tables
from vocabsmith.model.id_fields import Declared, IdField
from vocabsmith.model.loading import (
    INSTALL_TORCH,
    context_length,
    explaining_gpu_memory,
    has_torch,
    is_out_of_gpu_memory,
    load_model,
)
from vocabsmith.model.role_ids import changed_roles, stop_ids
from vocabsmith.model.rows import copied_ids, has_same_tail
from vocabsmith.outputs.model.role_checks import inputs_check, role_check
from vocabsmith.outputs.model.row_checks import new_rows_check, tuned_model_check
from vocabsmith.outputs.model.side_checks import side_checks
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer

_RELOADED_CHARACTERS = 100_000
_TEXTS = 6
_SEQUENCE_LENGTH = 48
# Shares of the largest logit. Rounding differs only because the head has another shape.
_TOLERANCE = {"torch.float32": 2e-5, "torch.float64": 2e-5}
_HALF_PRECISION_TOLERANCE = 2e-2


def model_folder_checks(
    source: Path,
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    held_out: Sequence[str],
    *,
    is_tuned: bool = False,
    untuned: Path | None = None,
    declared: Declared | None = None,
) -> list[Check]:
    """`untuned` is the model before `tune: model`. Only that one still computes as the base."""
    texts = [*leading_texts(held_out, _RELOADED_CHARACTERS), *AWKWARD_TEXTS]
    encoder = Encoder.from_file(model / "tokenizer.json")
    exact, has_tuned_rows = untuned or model, is_tuned and not untuned
    logits = logits_check(source, exact, base, result, texts)
    if untuned and logits.passed is not None:
        logits = replace(logits, detail=f"Before tune: model. {logits.detail}")
    return [
        reload_check(model, result, encoder, texts, "reload_beside_model"),
        model_id_check(source, model, base, result, declared),
        *filter(
            None, [role_check(source, model, base, result), inputs_check(source, base, result)]
        ),
        *filter(None, [new_rows_check(source, exact, base, result, is_tuned=has_tuned_rows)]),
        logits,
        *([tuned_model_check(untuned, model)] if untuned else []),
        *side_checks(source, model, base, result, texts, exact, declared),
    ]


def model_id_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, declared: Declared | None = None
) -> Check:
    """Every id in the configs names the token that it named before, and every token has a row."""
    name = "model_ids"
    try:
        before = Configs.read(source, "the base", declared)
        after = Configs.read(model, "the result", declared)
        rows = after.rows("the result")
        find_tables(Checkpoint.open(model, "the result").tensors, after.model, rows, "the result")
    except VocabsmithError as error:
        return Check.failure(name, 1, str(error))
    if rows < len(result) and not has_same_tail(base, result, rows):
        return Check.failure(name, 1, f"The model has {rows:,} rows for {len(result):,} tokens.")
    written = {(file, field.name): field for file, field in after.fields()}
    origins, base_rows = base_ids(base, result).tolist(), before.rows("the base")
    # Each id of the result goes by the name that its token had in the base.
    names = [
        result.tokens[i] if old == NO_ID else base.tokens[old] for i, old in enumerate(origins)
    ]
    survivors = {base.tokens[old] for old in origins if old != NO_ID}
    # These are suppressed on purpose.
    dropped = {*(result.tokens[i] for i in result.dropped_ids), *base.tokens[base_rows:]}
    reassigned = {
        *changed_roles(base, result),
        *["eos_token_id"] * bool(stop_ids(base, result, [])),
    }
    samples = 1
    for file, field in before.fields():
        if field.key in reassigned:
            continue
        expected, now = _named(field, base.tokens), written.get((file, field.name))
        if field.optional or field.name in before.implied:
            expected = [entry for entry in expected if survivors.issuperset(entry)]
        found = _named(now, names) if now else []
        if field.optional:
            expected, found = (
                sorted(entry for entry in entries if dropped.isdisjoint(entry))
                for entries in (expected, found)
            )
        samples += sum(map(len, expected))
        if found != expected:
            detail = (
                f"{field.name} in {file} named {_shown(expected)} and now names {_shown(found)}."
            )
            return Check.failure(name, samples, detail)
    for (file, key), field in written.items():
        if (stray := max(field.ids, default=0)) >= rows:
            known = {(f, old.name): old.value for f, old in before.fields()}
            if known.get((file, key)) != field.value or stray < base_rows:
                return Check.failure(
                    name, samples, f"{key} in {file} is {stray}, past the last row."
                )
    covered = "the tokenizer" if rows >= len(result) else "each token that had one"
    detail = f"Every id field in the configs names its old token; {rows:,} rows cover {covered}."
    return Check.success(name, samples, detail)


def _named(field: IdField, tokens: Sequence[str]) -> list[list[str]]:
    """The tokens of each entry. One with an id past the vocabulary names nothing."""
    return [
        [tokens[token_id] for token_id in entry]
        for entry in field.entries
        if entry and max(entry) < len(tokens)
    ]


def _shown(entries: list[list[str]]) -> str:
    return ", ".join(repr(token) for entry in entries[:5] for token in entry) or "no token"


@dataclass(frozen=True)
class _Response:
    """What one model makes of the surviving ids."""

    outputs: list[Any]
    embeddings: Any
    missing_weights: list[str]
    tolerance: float


@explaining_gpu_memory()
def logits_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, texts: list[str]
) -> Check:
    """Sequences of surviving ids give the base's logits for surviving tokens.

    A model without a head over tokens is compared on what it does put out.
    """
    name = "logits"
    if not has_torch():
        return Check.not_run(name, f"torch is not installed. {INSTALL_TORCH}")
    origins = copied_ids(base, result)
    origins[origins >= Configs.read(source, "the base").rows("the base")] = NO_ID
    surviving = np.flatnonzero(origins != NO_ID)
    if not len(surviving):
        return Check.not_run(name, "no token of the base survives.")
    sequences = _sequences(result, origins, texts)
    try:
        before = _respond(source, source, [origins[ids] for ids in sequences], origins[surviving])
    except VocabsmithError as error:
        return Check.not_run(name, f"the base does not run here. {error}")
    try:
        after = _respond(model, source, sequences, surviving)
    except VocabsmithError as error:
        return Check.failure(name, len(sequences), str(error))
    if lost := sorted(set(after.missing_weights) - set(before.missing_weights)):
        return Check.failure(name, len(sequences), f"The model's files lack {lost[0]}.")
    if len(changed := (before.embeddings != after.embeddings).any(1).nonzero()):
        token = result.readable_at(surviving[changed[0].item()])
        detail = f"The embeddings of {len(changed):,} surviving tokens changed, such as {token!r}."
        return Check.failure(name, len(sequences), detail, token)
    worst = 0.0
    for ids, expected, found in zip(sequences, before.outputs, after.outputs, strict=True):
        gap = (expected - found).abs().max().item()
        if not gap <= before.tolerance * expected.abs().max().item():
            example = Encoder.of(result).decode([ids.tolist()])[0]
            detail = f"The outputs for surviving tokens differ from the base's by up to {gap:.3g}."
            return Check.failure(name, len(sequences), detail, example)
        worst = max(worst, gap)
    detail = (
        f"The outputs for {len(surviving):,} surviving tokens are within {worst:.2g} of the base's."
    )
    return Check.success(name, len(sequences), detail)


def _sequences(
    result: Tokenizer, origins: NDArray[np.int64], texts: list[str]
) -> list[NDArray[np.int64]]:
    """Texts without their new tokens, and one sequence that ranges over the whole vocabulary."""
    ordinary = [
        token_id
        for token_id, token in enumerate(result.tokens)
        if origins[token_id] != NO_ID and token not in result.special_tokens
    ]
    chosen = [text[:1000] for text in texts if text.strip()][:_TEXTS]
    encoder = Encoder.of(result)
    frame = encoder.encode([""], template=True)[0]
    spread = ordinary[:: len(ordinary) // _SEQUENCE_LENGTH + 1]
    rows = [*encoder.encode(chosen, template=True), [*frame[:-1], *spread, *frame[-1:]]]
    kept = [[token_id for token_id in row if origins[token_id] != NO_ID] for row in rows]
    return [np.array(row, np.int64) for row in kept if row]


def _respond(
    folder: Path, like: Path, sequences: list[NDArray[np.int64]], columns: NDArray[np.int64]
) -> _Response:
    import torch

    # Weights that the files lack are drawn at random.
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = load_model(folder, like=like)
        length, outputs = context_length(model, _SEQUENCE_LENGTH), []
        try:
            for ids in sequences:
                # Some heads look for the token that ends the text.
                output = _output(model, [*ids[:-1][: length - 1].tolist(), int(ids[-1])])
                has_head = model.get_output_embeddings() is not None and output.ndim == 3
                over_tokens = has_head and output.shape[-1] > columns.max()
                outputs.append((output[..., columns] if over_tokens else output).float().cpu())
            embeddings = model.get_input_embeddings().weight[columns].cpu()
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            if is_out_of_gpu_memory(error):
                raise
            raise VocabsmithError(f"{type(model).__name__} fails on token ids: {error}") from None
    tolerance = _TOLERANCE.get(str(model.dtype), _HALF_PRECISION_TOLERANCE)
    return _Response(outputs, embeddings, model.missing_weights, tolerance)


def _output(model: Any, ids: list[int]) -> Any:
    import torch

    inputs = {"input_ids": ids}
    if model.config.is_encoder_decoder and hasattr(model.base_model, "decoder"):
        start = getattr(model.config, "decoder_start_token_id", None)
        inputs["decoder_input_ids"] = ids if start is None else [start, *ids[:-1]]
    batch = {key: torch.tensor([row], device=model.device) for key, row in inputs.items()}
    return model(**batch)[0]
