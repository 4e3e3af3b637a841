"""How well a causal model predicts text, in a unit that does not depend on its tokenizer."""

import math
from collections.abc import Sequence
from typing import Any

from vocabsmith.model.loading import context_length
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

EXCERPT_CHARACTERS = 500
_LONGEST_WINDOW = 1024
JUDGED_EVERY = 4
"""Tuning is kept or discarded on every fourth unseen text, so no figure may come from those."""


def excerpts_of(texts: Sequence[str], count: int) -> list[str]:
    """Return up to `count` excerpts spread over `texts`: their openings, if there are enough."""
    found = [text[:EXCERPT_CHARACTERS] for text in texts if text[:EXCERPT_CHARACTERS].strip()]
    if len(found) < count:
        found = [
            excerpt
            for text in texts
            for start in range(0, len(text), EXCERPT_CHARACTERS)
            if (excerpt := text[start : start + EXCERPT_CHARACTERS]).strip()
        ]
    count = min(count, len(found))
    return [found[position * len(found) // count] for position in range(count)]


def decode_alike(base: Tokenizer, result: Tokenizer, texts: Sequence[str]) -> bool:
    """Return whether both tokenizers keep the same text. Only then do bits per byte compare."""
    before, after = (one.decode(one.encode(texts)) for one in map(Encoder.of, (base, result)))
    return before == after


def start_id(tokenizer: Tokenizer) -> int:
    """Return the id to put before a text, so that its first token can be predicted too."""
    for role in ("bos_token", "cls_token", "eos_token"):
        if (found := tokenizer.role_id(role)) is not None:
            return found
    return next((ids[-1] for ids in Encoder.of(tokenizer).encode(["\n", "."]) if ids), 0)


def windows(ids: Sequence[int], start: int, length: int) -> list[list[int]]:
    """Cut `ids` into rows of at most `length`, each of which begins with `start`."""
    return [[start, *ids[at : at + length - 1]] for at in range(0, len(ids), length - 1)]


def bits_of(model: Any, tokenizer: Tokenizer, texts: Sequence[str]) -> list[float]:
    """Return the bits that the model needs for each text. Dropped ids take no probability."""
    import torch

    start, length = start_id(tokenizer), context_length(model, _LONGEST_WINDOW)
    found = []
    with torch.no_grad(), progress_bar("Scoring", total=len(texts), unit="text") as bar:
        for encoded in Encoder.of(tokenizer).encode(texts):
            nats = 0.0
            for row in windows(encoded, start, length):
                ids = torch.tensor(row, device=model.device)
                logits = model(input_ids=ids[None], use_cache=False).logits[0, :-1].float()
                logits[:, tokenizer.dropped_ids] = -math.inf
                nats += torch.nn.functional.cross_entropy(logits, ids[1:], reduction="sum").item()
            found.append(nats / math.log(2))
            bar.update()
    return found
