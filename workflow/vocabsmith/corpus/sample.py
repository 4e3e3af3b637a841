"""A bounded sample that depends on the documents alone, not on their order or their files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Self

from vocabsmith.jsonfiles import read_record

if TYPE_CHECKING:
    import pyarrow as pa

DOCUMENT_CHARACTERS = 20_000


@dataclass(frozen=True)
class TextSample:
    texts: list[str]
    clipped: int
    """How many of them are only the start of a longer document."""


@dataclass(frozen=True)
class TrainingEvidence:
    """What reading alone says of a corpus's training text, for its counts to be held against."""

    texts: list[str]
    """A few whole documents."""
    nonspace_bytes: int
    is_ids: bool
    id_rows: list[list[int]] = field(default_factory=list)
    """For a corpus of ids: some of them."""
    as_text: bool = False
    """Whether no document has control tokens, whatever it spells."""


@dataclass(frozen=True)
class Samples:
    """The text of each corpus that something is measured on."""

    members: dict[str, list[str]]
    """By corpus: the members of its mix, or else itself."""
    texts: dict[str, list[str]]
    """By member."""
    own: str | None = None
    """The corpus that the entry was fitted to, if it is among them."""

    @classmethod
    def read(cls, members: dict[str, list[str]], files: list[Path], own: str | None = None) -> Self:
        """`files` has one for each of `distinct_members`."""
        found = zip(distinct_members(members), files, strict=True)
        return cls(members, {name: read_record(file, list[str]) for name, file in found}, own)

    def each(self, choose: Callable[[list[str]], list[str]]) -> Self:
        return replace(self, texts={name: choose(some) for name, some in self.texts.items()})

    def by_corpus(self) -> dict[str, list[str]]:
        """Each corpus whole, and then each member of a mix apart."""
        whole = {c: taking_turns(map(self.texts.__getitem__, m)) for c, m in self.members.items()}
        return whole | self.texts


def distinct_members(members: dict[str, list[str]]) -> list[str]:
    return sorted(set(chain.from_iterable(members.values())))


def taking_turns(samples: Iterable[Sequence[str]]) -> list[str]:
    """Several corpora's texts in one list, of which any leading stretch has some of each."""
    return [text for text in chain.from_iterable(zip_longest(*samples)) if text is not None]


def read_samples(files: Iterable[Path]) -> list[str]:
    return taking_turns(read_record(file, list[str]) for file in files)


def draw_sample(batches: Iterable["pa.RecordBatch"], most_bytes: int) -> TextSample:
    """The distinct documents with the smallest hashes: at least one, and up to `most_bytes`."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    chosen: pa.Table | None = None
    # Once the sample is full, no document at or above the first hash left out can enter it.
    ceiling: int | None = None
    for batch in batches:
        if ceiling is not None:
            batch = batch.filter(pa.array(batch["hash"].to_numpy() < np.uint64(ceiling)))
        if not len(batch):
            continue
        texts = pc.utf8_slice_codeunits(batch["text"], 0, DOCUMENT_CHARACTERS)
        is_clipped = pc.less(pc.binary_length(texts), pc.binary_length(batch["text"]))
        rows = pa.table({"text": texts, "hash": batch["hash"], "clipped": is_clipped})
        rows = rows if chosen is None else pa.concat_tables([chosen, rows])
        hashes, firsts = np.unique(rows["hash"].to_numpy(), return_index=True)
        sizes = pc.binary_length(rows["text"]).to_numpy()[firsts].cumsum()
        fitting = max(int(np.searchsorted(sizes, most_bytes, side="right")), 1)
        ceiling = int(hashes[fitting]) if fitting < len(hashes) else ceiling
        chosen = rows.take(pa.array(firsts[:fitting]))
    if chosen is None:
        return TextSample([], 0)
    return TextSample(chosen["text"].to_pylist(), sum(chosen["clipped"].to_pylist()))
