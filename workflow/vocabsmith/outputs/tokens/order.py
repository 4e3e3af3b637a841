"""Which documents make up each split, in corpus order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import pyarrow as pa

from vocabsmith.config.corpus import Content
from vocabsmith.corpus import Part
from vocabsmith.corpus.shards import PARTS, Shard, are_too_small

Split: TypeAlias = Literal["train", "validation"]
RunPart: TypeAlias = Part | Literal["rejoined"]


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
    """One part of a shard, or both parts in the order in which they were read."""

    member: Member
    shard: Shard
    part: RunPart
    pieces: range
    """The positions of the shard's pieces among all pieces."""

    @property
    def documents(self) -> int:
        """The passages of a file count as one."""
        listing = self.shard.listing
        return (listing if self.part == "rejoined" else listing.parts[self.part]).whole_documents

    @property
    def rows(self) -> int:
        """Each passage counts."""
        return self.shard.documents(*self._parts)

    @property
    def text_bytes(self) -> int:
        return self.shard.text_bytes(*self._parts)

    @property
    def _parts(self) -> tuple[Part, ...]:
        return PARTS if self.part == "rejoined" else (self.part,)

    def read(self) -> Iterator[pa.RecordBatch]:
        return self.shard.rejoined() if self.part == "rejoined" else self.shard.read(self.part)


def corpus_order(members: Sequence[Member], shards: Sequence[Shard]) -> dict[Split, list[Run]]:
    """`shards` are the members', one member after another. An empty split is left out."""
    splits: dict[Split, list[Run]] = {"train": [], "validation": []}
    remaining, pieces = iter(shards), range(0)
    for member in members:
        own = [next(remaining) for _ in member.shares]
        is_whole = are_too_small(own)
        for shard, shares in zip(own, member.shares, strict=True):
            pieces = range(pieces.stop, pieces.stop + shares)
            parts: tuple[RunPart, ...] = PARTS
            for part in ("rejoined",) if is_whole and shard.may_be_rejoined else parts:
                is_held_out = member.is_holdout or (part == "held_out" and not is_whole)
                if (run := Run(member, shard, part, pieces)).documents:
                    splits["validation" if is_held_out else "train"].append(run)
    return {split: runs for split, runs in splits.items() if runs}
