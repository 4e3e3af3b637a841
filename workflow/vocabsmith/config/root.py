"""The whole config, and the references between its parts."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, Field, create_model, field_validator, model_validator

from vocabsmith import features
from vocabsmith.config.corpus import Corpus
from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Section, Text, check_folder_names
from vocabsmith.errors import suggestion

if TYPE_CHECKING:
    _EntryWithOutputs = Entry
else:
    # pydantic lists the fields of the last base class first.
    _EntryWithOutputs = create_model(
        "Entry",
        __doc__=Entry.__doc__,
        __base__=tuple(
            features.subclass_in(f"outputs.{name}.settings", Entry)
            for name in reversed(features.OUTPUTS)
        ),
    )


def _on_disk(folder: str) -> str:
    if scheme := re.match(r"([A-Za-z][\w+.-]{1,30})://", folder):
        raise ValueError(
            f"results are written to a folder on disk, not to {scheme[1]}:// addresses. Give a "
            "path, and copy the results there afterwards."
        )
    return folder


class Config(Section):
    """A vocabsmith config. Relative paths start at the working directory."""

    corpora: dict[str, Corpus] = {}
    """Bodies of text, by name."""
    tokenizers: dict[str, _EntryWithOutputs] = Field(min_length=1)
    """Tokenizers to make, by name. Each gets a folder of that name."""
    results: Annotated[Text, Field(pattern=r"^[^{}]+$"), AfterValidator(_on_disk)] = "results"
    """The folder for results and the cache. It is a path, not a URL."""
    pins: dict[Text, Text] = {}
    """The commit, SHA-256 or version that each input must have. A result's `lock.yaml` has them."""

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """One entry per result: sweeps are spread out as NAME-VALUE."""
        return dict(_spread_sweeps(self.tokenizers))

    def as_written(self, name: str) -> Entry:
        """Return the entry behind a result's name, with its sweep if it has one."""
        entry = self.tokenizers.get(name)
        return entry if entry and not entry.sweep else self.tokenizers[name.rpartition("-")[0]]

    def parent_of(self, name: str) -> str | None:
        """Return the entry that `name` has as its base, if its base is an entry."""
        base = self.entries[name].base
        return base if base in self.entries else None

    def adopted_entry(self, name: str) -> str | None:
        """Return the entry whose result `name` adopts, if it adopts an entry's."""
        adopted = self.entries[name].adopted
        return adopted.tokenizer if adopted and adopted.tokenizer in self.entries else None

    @field_validator("tokenizers")
    @classmethod
    def _check_names(cls, tokenizers: dict[str, Entry]) -> dict[str, Entry]:
        check_folder_names(name for name, _ in _spread_sweeps(tokenizers))
        return tokenizers

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for name, corpus in self.corpora.items():
            self._check_corpus_links(name, corpus)
        for name, entry in self.tokenizers.items():
            for setting, other in entry.corpus_references:
                _require(f"tokenizers.{name}.{setting}", other, self.corpora)
            if entry.needs_parallel and not self.corpora[str(entry.corpus)].parallel:
                raise ValueError(
                    f"tokenizers.{name}: fair needs the same content in each language. Make "
                    f"corpora.{entry.corpus} a mix, and give it parallel: {{MEMBER: CORPUS, ...}}."
                )
        for name in self.entries:
            self._check_ancestry(name)
        for name in self.entries:
            self._check_adoption([name])
        return self

    def _check_adoption(self, line: list[str]) -> None:
        adopted = self.entries[line[-1]].adopted
        where = f"tokenizers.{line[-1]}.{f'steps[0].{adopted.step}' if adopted else 'base'}"
        if adopted and (sweep := self.tokenizers.get(adopted.tokenizer)) and sweep.sweep:
            raise ValueError(
                f"{where}: {adopted.tokenizer!r} is a sweep. Name one of its results, such as "
                f"'{adopted.tokenizer}-{sweep.sweep[0]}'."
            )
        for other in filter(None, (self.parent_of(line[-1]), self.adopted_entry(line[-1]))):
            if other in line:
                circle = " → ".join([*line, other])
                raise ValueError(f"{where}: these entries need each other: {circle}. Change one.")
            self._check_adoption([*line, other])

    def _check_corpus_links(self, name: str, corpus: Corpus) -> None:
        links = [("mix", part) for part in corpus.mix]
        links += [(f"parallel.{part}", other) for part, other in corpus.parallel.items()]
        if isinstance(corpus.holdout, str):
            links.append(("holdout", corpus.holdout))
        for setting, other in links:
            where = f"corpora.{name}.{setting}"
            _require(where, other, self.corpora)
            if other == name:
                raise ValueError(f"{where}: a corpus cannot name itself. Name another one.")
            if self.corpora[other].mix:
                raise ValueError(f"{where}: {other!r} is a mix. Name one of its parts instead.")

    def _check_ancestry(self, name: str) -> None:
        entry = self.entries[name]
        if entry.base in self.tokenizers and entry.base not in self.entries:
            example = f"{entry.base}-{self.tokenizers[entry.base].sweep[0]}"
            raise ValueError(
                f"tokenizers.{name}.base: {entry.base!r} is a sweep. "
                f"Name one of its results, such as {example!r}."
            )
        line = [name]
        while (parent := self.parent_of(line[-1])) is not None:
            if parent in line:
                raise ValueError(
                    f"tokenizers.{name}.base: the bases are circular: "
                    f"{' → '.join([*line, parent])}. Rename the entry, or give one of them a Hub "
                    "id with its owner, or a path that starts with ./"
                )
            line.append(parent)
        entry.check_all_bases(name, {other: self.entries[other] for other in line[1:]})


def _spread_sweeps(tokenizers: Mapping[str, Entry]) -> Iterable[tuple[str, Entry]]:
    for name, entry in tokenizers.items():
        if entry.sweep:
            yield from ((f"{name}-{value}", entry.at(value)) for value in entry.sweep)
        else:
            yield name, entry


def _require(where: str, name: str, corpora: Mapping[str, Corpus]) -> None:
    if name not in corpora:
        known = f" The corpora are: {', '.join(corpora)}." if corpora else " Define it in corpora."
        raise ValueError(
            f"{where}: there is no corpus named {name!r}.{suggestion(name, corpora) or known}"
        )
