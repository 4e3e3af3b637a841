"""What the settings and the formats require of token files."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from vocabsmith.limits import padded
from vocabsmith.outputs.tokens.arrangement import LEAST_OF_BUDGET, members
from vocabsmith.outputs.tokens.order import SplitName
from vocabsmith.outputs.tokens.scan import ScannedSplit
from vocabsmith.outputs.tokens.settings import Tokenize
from vocabsmith.outputs.tokens.writing import META, Meta, corpus_sizes
from vocabsmith.tokenizer.tokenizer import Tokenizer

Requirement: TypeAlias = tuple[str, bool, str]
"""What is required, whether it holds, and what was found if not."""
_ENOUGH_TO_TELL = 200


def requirements(
    settings: Tokenize,
    multiple: int | None,
    tokenizer: Tokenizer,
    meta: Meta,
    folder: Path,
    splits: dict[SplitName, ScannedSplit],
) -> Iterator[Requirement]:
    """Hold the saved files against each setting."""
    size, end = len(tokenizer), tokenizer.config["eos_token"]
    types = {
        "datasets": "int32",
        "bin": "uint16" if size <= 65_536 else "uint32",
        "megatron": "uint16" if size < 65_500 else "int32",
    }
    for name, found in splits.items():
        asked = {f for f in settings.formats if f != "datasets" or found.packed_tokens}
        yield "formats", found.saved.keys() == asked, f"{name} is saved as {sorted(found.saved)}"
        yield from _arrangement(settings, found, settings.tokens if name == "train" else None)
        for kind, split in found.saved.items():
            yield "dtype", split.id_type == types[kind], f"{split.label} is {split.id_type.name}"
            is_ended = found.ends_each_document(split)
            yield "end-of-text token", is_ended, f"{end!r} does not end all of {split.label}"
            if found.opening:
                is_opened = found.opens_each_document(split)
                yield "bos", is_opened, f"a document of {split.label} does not start with it"
            if kind != "datasets" and (most := settings.shard_tokens):
                yield "shard_tokens", max(split.file_tokens) <= most, f"{split.label} is longer"
            if kind != "datasets":
                stated = (
                    [file.tokens for file in meta.splits[name].files] if name in meta.splits else []
                )
                yield META, stated == split.file_tokens, f"it does not list {split.label}"
            elif settings.pack == "whole" and settings.length:
                is_whole = found.has_whole_rows(split, settings.length)
                yield "pack", is_whole, f"{split.label} cuts a document, or misstates its sequences"
            elif settings.length:
                is_packed = all((rows == settings.length).all() for rows in split.rows())
                yield "length", is_packed, f"{split.label} has rows of another length"
    is_named = (meta.eos_token, meta.eos_token_id) == (end, tokenizer.ids[end])
    yield "end-of-text token", is_named, f"{META} gives the id {meta.eos_token_id:,}"
    is_named = meta.bos_token_ids == splits["train"].opening
    yield "bos", is_named, f"{META} gives the ids {meta.bos_token_ids}"
    sizes, rows = {meta.vocab_size}, padded(size, multiple)
    if "bin" in settings.formats:
        sizes.add(pickle.loads((folder / "meta.pkl").read_bytes())["vocab_size"])
    yield "vocab_size", sizes == {rows}, f"it is given as {sorted(sizes)}, not {rows:,}"


def _arrangement(
    settings: Tokenize, found: ScannedSplit, budget: int | None
) -> Iterator[Requirement]:
    if budget:
        sizes = corpus_sizes(found.segments, found.lengths(), found.order)
        for (corpus, _), size in zip(members(found.segments), sizes, strict=True):
            share = int(budget * corpus.weight)
            is_met = LEAST_OF_BUDGET * share <= size.tokens <= share
            yield "tokens", is_met, f"{corpus.name} has {size.tokens:,}, not {share:,}"
    else:
        yield "tokens", found.documents == found.available, "documents were left out"
    order = np.arange(2) if found.order is None else found.order
    if settings.shuffle is not None and found.documents >= _ENOUGH_TO_TELL:
        # In a shuffled order, half of the steps go back.
        yield "shuffle", bool((np.diff(order) < 0).mean() > 0.2), "the documents are in order"
