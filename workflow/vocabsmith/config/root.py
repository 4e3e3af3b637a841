"""The whole config, and the references between its parts."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from vocabsmith.config.corpus import Corpus
from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Section, Text
from vocabsmith.errors import suggestion

_FOLDER_NAME = re.compile(r"\w([\w.+ -]{0,98}[\w+-])?")
_RESERVED_NAMES = {"index.html", "summary.csv", "readme.md"}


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
    tokenizers: dict[str, Entry] = Field(min_length=1)
    """Tokenizers to make, by name. Each gets a folder of that name."""
    results: Annotated[Text, Field(pattern=r"^[^{}]+$"), AfterValidator(_on_disk)] = "results"
    """The folder for results and the cache. It is a path, not a URL."""

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """One entry per result: sweeps are spread out as NAME-VALUE."""
        return dict(self._spread_sweeps())

    def _spread_sweeps(self) -> Iterable[tuple[str, Entry]]:
        for name, entry in self.tokenizers.items():
            if entry.sweep:
                yield from ((f"{name}-{value}", entry.at(value)) for value in entry.sweep)
            else:
                yield name, entry

    def as_written(self, name: str) -> Entry:
        """The entry behind a result's name, with its sweep if it has one."""
        entry = self.tokenizers.get(name)
        return entry if entry and not entry.sweep else self.tokenizers[name.rpartition("-")[0]]

    def parent_of(self, name: str) -> str | None:
        """The entry that `name` has as its base, if its base is an entry."""
        base = self.entries[name].base
        return base if base in self.entries else None

    def adopted_entry(self, name: str) -> str | None:
        """The entry whose result `name` adopts, if it adopts an entry's."""
        adopted = self.entries[name].adopted
        return adopted.tokenizer if adopted and adopted.tokenizer in self.entries else None

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        _check_folder_names("tokenizers", [name for name, _ in self._spread_sweeps()])
        for name, corpus in self.corpora.items():
            self._check_corpus_links(name, corpus)
        for name, entry in self.tokenizers.items():
            _check_folder_names(f"tokenizers.{name}.convert", entry.convert)
            if entry.corpus is not None:
                _require(f"tokenizers.{name}.corpus", entry.corpus, self.corpora)
            if entry.tokenize and entry.tokenize.corpus:
                _require(f"tokenizers.{name}.tokenize.corpus", entry.tokenize.corpus, self.corpora)
            for other in entry.test_on:
                _require(f"tokenizers.{name}.test_on", other, self.corpora)
        for name in self.entries:
            self._check_ancestry(name)
        for name in self.entries:
            self._check_adoption([name])
        return self

    def _check_adoption(self, line: list[str]) -> None:
        where, adopted = f"tokenizers.{line[-1]}.steps[0].adopt", self.entries[line[-1]].adopted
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
        tuned = next((other for other in line if self.entries[other].tunes_model), None)
        if tuned and entry.export and (sources := list(entry.export.sources)):
            raise ValueError(
                f"tokenizers.{name}.export.{sources[0]}: it keeps every layer of its source, so "
                f"it would lack what tune: model changes in {tuned!r}. Remove the source, and "
                "convert the folder model/ with the runtime's own tool."
            )
        if entry.weights and len(line) > 1 and not self.entries[line[1]].weights:
            raise ValueError(
                f"tokenizers.{name}.weights: its base {line[1]!r} has no model. "
                "Add weights: true there too."
            )


def _require(where: str, name: str, corpora: Mapping[str, Corpus]) -> None:
    if name not in corpora:
        known = f" The corpora are: {', '.join(corpora)}." if corpora else " Define it in corpora."
        raise ValueError(
            f"{where}: there is no corpus named {name!r}.{suggestion(name, corpora) or known}"
        )


def _check_folder_names(where: str, names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if name.casefold() in _RESERVED_NAMES:
            raise ValueError(
                f"{where}: {name!r} cannot be the name, since the results have such a file."
            )
        if not _FOLDER_NAME.fullmatch(name):
            raise ValueError(
                f"{where}: {name!r} cannot be the name of a folder inside the results. Use up to "
                "100 letters, digits, spaces and _ . + -, starting with a letter or digit."
            )
        # Many file systems ignore letter case.
        if (twin := seen.get(name.casefold())) is not None:
            raise ValueError(f"{where}: {twin!r} and {name!r} would share a folder. Rename one.")
        seen[name.casefold()] = name
