"""Which documents make up each split, in corpus order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from vocabsmith.config.corpus import Content
from vocabsmith.corpus import Part
from vocabsmith.corpus.shards import Shard, are_too_small

Split: TypeAlias = Literal["train", "validation"]


@dataclass(frozen=True)
class Member:
    """A corpus that is read for the token files."""

    name: str
    content: Content
    is_holdout: bool
    """Whether it is there as another corpus's named holdout."""
    shares: list[int]
    """For each of its shards: how many pieces that is encoded in."""


@dataclass(frozen=True)
class Run:
    """Documents that follow each other in one part of a shard."""

    member: Member
    shard: Shard
    part: Part
    documents: range
    pieces: range
    """The positions of the shard's pieces among all pieces."""


def corpus_order(members: Sequence[Member], shards: Sequence[Shard]) -> dict[Split, list[Run]]:
    """`shards` are the members', one member after another. An empty split is left out."""
    splits: dict[Split, list[Run]] = {"train": [], "validation": []}
    remaining, pieces = iter(shards), range(0)
    for member in members:
        own = [next(remaining) for _ in member.shares]
        is_whole = are_too_small(own)
        for shard, shares in zip(own, member.shares, strict=True):
            pieces = range(pieces.stop, pieces.stop + shares)
            for part, documents in _as_read(shard) if is_whole else _by_part(shard):
                is_held_out = member.is_holdout or (part == "held_out" and not is_whole)
                if documents:
                    run = Run(member, shard, part, documents, pieces)
                    splits["validation" if is_held_out else "train"].append(run)
    return {split: runs for split, runs in splits.items() if runs}


def _by_part(shard: Shard) -> Iterator[tuple[Part, range]]:
    return ((part, range(listing.documents)) for part, listing in shard.listing.parts.items())


def _as_read(shard: Shard) -> Iterator[tuple[Part, range]]:
    """A corpus that is too small to hold anything out gets its documents back, each in place."""
    start, positions = 0, shard.listing.first_held_out
    for number, position in enumerate(positions):
        yield "train", range(start, position - number)
        yield "held_out", range(number, number + 1)
        start = position - number
    yield "train", range(start, shard.documents("train"))
    yield "held_out", range(len(positions), shard.documents("held_out"))
