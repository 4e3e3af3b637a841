"""The check that a model computes what its base did, for the tokens that both have."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocabsmith.checks.check import Check
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.architecture import is_whisper, pooling_of
from vocabsmith.model.configs import Configs
from vocabsmith.model.loading import (
    INSTALL_TORCH,
    context_length,
    explaining_gpu_memory,
    has_torch,
    is_out_of_gpu_memory,
    load_model,
    text_embeddings,
)
from vocabsmith.model.rows import surviving_ids
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import NO_ID
from vocabsmith.tokenizer.tokenizer import Tokenizer

_TEXTS = 6
_SEQUENCE_LENGTH = 48
# Shares of the largest logit. Rounding differs only because the head has another shape.
_TOLERANCE = {"torch.float32": 2e-5, "torch.float64": 2e-5}
_HALF_PRECISION_TOLERANCE = 2e-2


@dataclass(frozen=True)
class _Response:
    """What one model makes of the surviving ids."""

    outputs: list[Any]
    embeddings: Any
    missing_weights: list[str]
    tolerance: float


@explaining_gpu_memory()
def logits_check(
    source: Path,
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    texts: list[str],
    load: Callable[[Path], Any] | None = None,
) -> Check:
    """Check that sequences of surviving ids give the base's logits for surviving tokens.

    A model without a head over tokens is compared on what it does put out. `load` turns each of
    the two folders into the model to run.
    """
    name, load = "logits", load or partial(load_model, like=source)
    if not has_torch():
        return Check.not_run(name, f"torch is not installed. {INSTALL_TORCH}")
    origins = surviving_ids(model, base, result)
    origins[origins >= Configs.read(source, "the base").rows("the base")] = NO_ID
    surviving = np.flatnonzero(origins != NO_ID)
    if not len(surviving):
        return Check.not_run(name, "no token of the base survives.")
    sequences = _sequences(result, origins, texts)
    try:
        before = _respond(load, source, [origins[ids] for ids in sequences], origins[surviving])
    except VocabsmithError as error:
        return Check.not_run(name, f"the base does not run here. {error}")
    try:
        after = _respond(load, model, sequences, surviving)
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
    close = f"within {worst:.2g} of" if worst else "exactly"
    detail = f"For the {len(surviving):,} tokens that it shares with the base, the model's outputs "
    detail += f"are {close} the base's."
    return Check.success(name, len(sequences), detail)


def _sequences(
    result: Tokenizer, origins: NDArray[np.int64], texts: list[str]
) -> list[NDArray[np.int64]]:
    """Return texts without their new tokens, and a sequence that spans the whole vocabulary."""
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
    load: Callable[[Path], Any],
    folder: Path,
    sequences: list[NDArray[np.int64]],
    columns: NDArray[np.int64],
) -> _Response:
    import torch

    # Weights that the files lack are drawn at random.
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = load(folder)
        length, outputs = context_length(model, _SEQUENCE_LENGTH), []
        try:
            run = _runner(model)
            for ids in sequences:
                # Some heads look for the token that ends the text.
                output = run([*ids[:-1][: length - 1].tolist(), int(ids[-1])])
                has_head = model.get_output_embeddings() is not None and output.ndim == 3
                over_tokens = has_head and output.shape[-1] > columns.max()
                outputs.append((output[..., columns] if over_tokens else output).float().cpu())
            every = torch.from_numpy(columns)[None].to(model.device)
            reader = getattr(model, "text_model", model) if _is_dual(model) else model
            embeddings = reader.get_input_embeddings()(every)[0].cpu()
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            if is_out_of_gpu_memory(error):
                raise
            raise VocabsmithError(f"{type(model).__name__} fails on token ids: {error}") from None
    tolerance = _TOLERANCE.get(str(model.dtype), _HALF_PRECISION_TOLERANCE)
    return _Response(outputs, embeddings, model.missing_weights, tolerance)


def _is_dual(model: Any) -> bool:
    """Return whether the model embeds texts and images apart, as CLIP does."""
    return hasattr(model, "get_text_features")


def _runner(model: Any) -> Callable[[list[int]], Any]:
    """Return a function that gives the model's main output for a sequence of ids."""
    import torch

    config, heard = model.config.to_dict(), None
    if is_whisper(config) and model.config.is_encoder_decoder:
        shape = (1, config["num_mel_bins"], 2 * config["max_source_positions"])
        noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        heard = model.get_encoder()(noise.to(model.device, model.dtype))

    def run(ids: list[int]) -> Any:
        given = torch.tensor([ids], device=model.device)
        if heard is not None:
            return model(encoder_outputs=heard, decoder_input_ids=given)[0]
        if _is_dual(model) or pooling_of(config):
            return text_embeddings(model, input_ids=given)
        inputs = {"input_ids": given}
        if model.config.is_encoder_decoder and hasattr(model.base_model, "decoder"):
            start = getattr(model.config, "decoder_start_token_id", None)
            shifted = ids if start is None else [start, *ids[:-1]]
            inputs["decoder_input_ids"] = torch.tensor([shifted], device=model.device)
        return model(**inputs)[0]

    return run
