"""Which documents are written, and in what order: `shuffle`, `tokens` and `pack: whole`."""

from bisect import bisect_left, insort
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.tokens.order import Segment, WrittenCorpus
from vocabsmith.outputs.tokens.settings import Tokenize
from vocabsmith.outputs.tokens.shares import Lengths
from vocabsmith.outputs.tokens.stream import IdStream

Positions = NDArray[np.int64]
LEAST_OF_BUDGET = 0.9
_PACKED_TOGETHER = 100_000
_CUT_UP = "Set the corpus's `document`, so that a plain file is not one document"


def arranged(
    stream: IdStream, settings: Tokenize, *, is_training: bool
) -> tuple[IdStream, Lengths | None]:
    """Return a split in its order, and with `pack: whole` the length of each row."""
    budget = settings.tokens if is_training else None
    if settings.shuffle is None and not budget and settings.pack == "cut":
        return stream, None
    lengths, rows = stream.all_lengths, None
    order = np.arange(len(lengths))
    if settings.shuffle is not None:
        has_files = any(segment.shard.listing.has_passages for segment in stream.segments)
        if is_training and has_files and lengths.max() > lengths.sum() / 2:
            raise VocabsmithError(
                f"tokenize.shuffle moves whole documents, and one is most of the text. {_CUT_UP}."
            )
        order = _shuffled(len(lengths), settings.shuffle)
    if budget:
        order = _within_budget(order, lengths, members(stream.segments), budget)
    if settings.pack == "whole" and settings.length:
        places, rows = packed_whole(lengths[order], settings.length)
        order = order[places]
    return replace(stream, order=order), rows


def members(segments: list[Segment]) -> list[tuple[WrittenCorpus, range]]:
    """Return each corpus of a split, with the positions of its documents."""
    found: dict[str, tuple[WrittenCorpus, range]] = {}
    position = 0
    for segment in segments:
        _, own = found.get(segment.corpus.name, (None, range(position, position)))
        position += segment.documents
        found[segment.corpus.name] = segment.corpus, range(own.start, position)
    return list(found.values())


def _shuffled(count: int, seed: int) -> Positions:
    """Sort by random numbers. Unlike its shuffles, numpy keeps these the same in every version."""
    return np.argsort(np.random.PCG64(seed).random_raw(count), kind="stable")


def _within_budget(
    order: Positions, lengths: Lengths, corpora: list[tuple[WrittenCorpus, range]], budget: int
) -> Positions:
    """Take each corpus's first documents, and then any later ones that still fit its share."""
    sizes = ((corpus, int(lengths[own.start : own.stop].sum())) for corpus, own in corpora)
    scarcest, size = min(sizes, key=lambda pair: pair[1] / pair[0].weight)
    if budget > (most := size / scarcest.weight):
        raise VocabsmithError(
            f"tokenize.tokens asks {int(budget * scarcest.weight):,} training tokens of "
            f"{scarcest.name}, which has {size:,}. No text is repeated, so lower it to "
            f"{int(most):,}, or add text{', or change the weights' * (len(corpora) > 1)}."
        )
    chosen = []
    for corpus, own in corpora:
        parts = []
        left = share = int(budget * corpus.weight)
        waiting = order[(order >= own.start) & (order < own.stop)]
        while len(waiting := waiting[lengths[waiting] <= left]):
            taken, waiting = np.split(waiting, [(lengths[waiting].cumsum() <= left).sum()])
            parts.append(taken)
            left -= int(lengths[taken].sum())
        if share - left < max(LEAST_OF_BUDGET * share, 1):
            raise VocabsmithError(
                f"tokenize.tokens gives {corpus.name} {share:,} tokens, and its whole documents "
                f"are too long to fill that. {_CUT_UP}, or raise tokens."
            )
        chosen.append(np.concatenate(parts))
    # The members take turns, so that any stretch of the result has them in their shares.
    progress = [
        (lengths[some].cumsum() - lengths[some] / 2) / lengths[some].sum() for some in chosen
    ]
    return np.concatenate(chosen)[np.argsort(np.concatenate(progress), kind="stable")]


def packed_whole(lengths: Lengths, length: int) -> tuple[Positions, Lengths]:
    """Return an order of the documents, and the rows that it falls into.

    The longest go first, each into the fullest row that has room. One that fits no row opens as
    many as it needs.
    """
    orders, rows = [], []
    for first in range(0, len(lengths), _PACKED_TOGETHER):
        sizes = lengths[first : first + _PACKED_TOGETHER]
        longest_first = np.argsort(-sizes, kind="stable")
        openers = np.arange(len(sizes))
        rooms: list[tuple[int, int]] = []
        for one, size in zip(longest_first.tolist(), sizes[longest_first].tolist(), strict=True):
            at = bisect_left(rooms, (size, 0))
            room, opener = rooms.pop(at) if at < len(rooms) else (size + -size % length, one)
            openers[one] = opener
            if room > size:
                insort(rooms, (room - size, opener))
        # Each row stands where its longest document did, so a shuffled order stays shuffled.
        orders.append(first + longest_first[np.argsort(openers[longest_first], kind="stable")])
        totals = np.bincount(openers, sizes).astype(np.int64)
        totals = totals[totals > 0]
        counts = -(-totals // length)
        rows.append(np.full(counts.sum(), length))
        rows[-1][counts.cumsum() - 1] = totals - (counts - 1) * length
    return np.concatenate(orders), np.concatenate(rows)
