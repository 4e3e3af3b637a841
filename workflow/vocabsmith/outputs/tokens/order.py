"""Which documents make up each split, in corpus order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import pyarrow as pa

from vocabsmith.config.corpus import Content
from vocabsmith.corpus import Part
from vocabsmith.corpus.shards import PARTS, Shard, are_too_small

SplitName: TypeAlias = Literal["train", "validation"]
SegmentPart: TypeAlias = Part | Literal["rejoined"]


@dataclass(frozen=True)
class WrittenCorpus:
    """A corpus that is read for the token files."""

    name: str
    content: Content
    is_holdout: bool
    """Whether it is there as another corpus's named holdout."""
    shares: list[int]
    """For each of its shards: how many shares it is encoded in."""
    weight: float = 1
    """Its part of the mix, from 0 to 1."""


@dataclass(frozen=True)
class Segment:
    """One part of a shard, or both parts in the order in which they were read."""

    corpus: WrittenCorpus
    shard: Shard
    part: SegmentPart
    encoded_shares: range
    """The positions of the shard's encoded shares among those of all shards."""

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


def with_shards(
    corpora: Sequence[WrittenCorpus], shards: Sequence[Shard]
) -> Iterator[tuple[WrittenCorpus, list[Shard]]]:
    """Hand out `shards`, which come one corpus after another."""
    remaining = iter(shards)
    return ((corpus, [next(remaining) for _ in corpus.shares]) for corpus in corpora)


def corpus_order(
    corpora: Sequence[WrittenCorpus], shards: Sequence[Shard]
) -> dict[SplitName, list[Segment]]:
    """Return the segments of each split that has any."""
    splits: dict[SplitName, list[Segment]] = {"train": [], "validation": []}
    encoded_shares = range(0)
    for corpus, own in with_shards(corpora, shards):
        is_whole = are_too_small(own)
        for shard, shares in zip(own, corpus.shares, strict=True):
            encoded_shares = range(encoded_shares.stop, encoded_shares.stop + shares)
            parts: tuple[SegmentPart, ...] = PARTS
            for part in ("rejoined",) if is_whole and shard.may_be_rejoined else parts:
                is_held_out = corpus.is_holdout or (part == "held_out" and not is_whole)
                if (segment := Segment(corpus, shard, part, encoded_shares)).documents:
                    splits["validation" if is_held_out else "train"].append(segment)
    return {split: segments for split, segments in splits.items() if segments}
