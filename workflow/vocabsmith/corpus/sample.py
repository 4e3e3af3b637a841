"""Samples of corpora, as the jobs that check and measure a result read them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Self

from vocabsmith.jsonfiles import read_record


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
        """Load the samples in `files`, one for each of `distinct_members`."""
        found = zip(distinct_members(members), files, strict=True)
        return cls(members, {name: read_record(file, list[str]) for name, file in found}, own)

    def each(self, choose: Callable[[list[str]], list[str]]) -> Self:
        return replace(self, texts={name: choose(some) for name, some in self.texts.items()})

    def by_corpus(self) -> dict[str, list[str]]:
        """Return the texts of each corpus whole, and then of each member of a mix apart."""
        whole = {c: taking_turns(map(self.texts.__getitem__, m)) for c, m in self.members.items()}
        return whole | self.texts


def distinct_members(members: dict[str, list[str]]) -> list[str]:
    return sorted(set(chain.from_iterable(members.values())))


def taking_turns(samples: Iterable[Sequence[str]]) -> list[str]:
    """Interleave several corpora's texts, so that any start of the list has some of each."""
    return [text for text in chain.from_iterable(zip_longest(*samples)) if text is not None]


def read_samples(files: Iterable[Path]) -> list[str]:
    return taking_turns(read_record(file, list[str]) for file in files)
