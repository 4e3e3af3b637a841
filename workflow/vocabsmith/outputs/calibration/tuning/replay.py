"""Text that the base writes itself. Tuning on it too keeps what the corpus does not show."""

import math

import torch
from transformers import GenerationConfig

from vocabsmith.model.scoring import start_id
from vocabsmith.outputs.calibration.tuning.frozen import FrozenModel
from vocabsmith.outputs.calibration.tuning.precision import autocast
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LENGTH, _TEXTS_PER_BATCH = 64, 96
_UNPROMPTED_EVERY = 8


def replay_texts(frozen: FrozenModel, base: Tokenizer, tokens: int) -> list[str]:
    """Sample about that many tokens of text from the base.

    Most texts start from a random token, so that they range widely. The others start from nothing,
    which is where a chat model writes chats.
    """
    model, length = frozen.model, frozen.length(_LENGTH)
    count, rows = math.ceil(tokens / length), len(frozen.embedding.weight)
    unused = {*base.dropped_ids, *range(len(base), len(frozen.head.weight))}
    # The model's own settings would favour its likeliest tokens, and stop at an end of text.
    model.generation_config = GenerationConfig(
        do_sample=True, top_k=0, suppress_tokens=sorted(unused) or None
    )
    ordinary = torch.tensor([i for i in range(min(len(base), rows)) if i not in unused])
    written: list[list[int]] = []
    with torch.random.fork_rng(), progress_bar("Sampling", total=count, unit="text") as bar:
        torch.manual_seed(0)
        start = torch.full((count, 1), start_id(base))
        prompts = torch.cat([start, ordinary[torch.randint(len(ordinary), (count, 1))]], 1)
        if count:
            prompts[::_UNPROMPTED_EVERY] = _sampled(frozen, start[::_UNPROMPTED_EVERY], 2)
            for batch in prompts.tensor_split(math.ceil(count / _TEXTS_PER_BATCH)):
                written += _sampled(frozen, batch, length)[:, 1:].tolist()
                bar.update(len(batch))
    return Encoder.of(base).decode(written)


def _sampled(frozen: FrozenModel, prompts: torch.Tensor, length: int) -> torch.Tensor:
    ids = prompts.to(frozen.device)
    with autocast(frozen.device):
        found = frozen.model.generate(ids, attention_mask=torch.ones_like(ids), max_length=length)
    return found.cpu()
