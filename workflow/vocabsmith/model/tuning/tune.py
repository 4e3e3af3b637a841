"""Both fits, from texts to finished rows."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from vocabsmith.model.loading import load_model
from vocabsmith.model.scoring import windows
from vocabsmith.model.tuned_folder import TunedRows
from vocabsmith.model.tuning.frozen import FrozenModel
from vocabsmith.model.tuning.input_rows import fit_input_rows
from vocabsmith.model.tuning.output_rows import fit_output_rows
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_WINDOW = 128
_TEXTS_PER_BATCH = 256


def tune_rows(
    source: Path,
    base: Tokenizer,
    result: Tokenizer,
    pieces: dict[int, list[int]],
    texts: Iterable[str],
    tokens: int,
) -> TunedRows | None:
    """Rows for the ids in `pieces`; None if `texts` has no tokens."""
    counts, documents = _read(result, texts, tokens)
    if not documents:
        return None
    frozen = FrozenModel(load_model(source), base, result, pieces)
    text = [row for ids in documents for row in windows(ids, frozen.start, frozen.length(_WINDOW))]
    used, generator = sum(map(len, documents)), torch.Generator().manual_seed(0)
    counts = counts.to(frozen.device)
    inputs = fit_input_rows(frozen, counts, used, generator)
    outputs = fit_output_rows(frozen, inputs, counts, text, generator).cpu().numpy()
    width = frozen.head.weight.shape[1]
    return TunedRows(
        ids=list(pieces),
        inputs=inputs.cpu().numpy(),
        outputs=outputs[:, :width],
        biases=outputs[:, width] if outputs.shape[1] > width else None,
        head=next(name for name, part in frozen.model.named_modules() if part is frozen.head),
        body=frozen.model.base_model_prefix,
        tied=frozen.head.weight is frozen.embedding.weight,
        tokens=used,
    )


def _read(
    result: Tokenizer, texts: Iterable[str], tokens: int
) -> tuple[torch.Tensor, list[list[int]]]:
    """How often each id occurs in all of `texts`, and their first `tokens` ids, by text."""
    encoder, remaining = Encoder.of(result), iter(texts)
    counts, documents = np.zeros(len(result), np.int64), []
    while batch := list(islice(remaining, _TEXTS_PER_BATCH)):
        for ids in filter(None, encoder.encode(batch)):
            np.add.at(counts, ids, 1)
            if tokens > 0:
                documents.append(ids[:tokens])
                tokens -= len(ids)
    return torch.from_numpy(counts), documents
