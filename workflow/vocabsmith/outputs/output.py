"""What every output is: one object that plans its jobs, and says where their files are published.

Its module also holds those jobs. The planner imports it on every run, so each job imports its
libraries inside its function.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from vocabsmith.config.corpus import Content
from vocabsmith.config.entry import Entry
from vocabsmith.config.step import StepSettings
from vocabsmith.config.vocab import Vocab
from vocabsmith.corpus import Part
from vocabsmith.corpus.sample import distinct_members
from vocabsmith.jsonfiles import Json
from vocabsmith.model.config_ids import TargetModel
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.store import Fingerprint


@dataclass(frozen=True)
class SourceModel:
    """The base's model: a job's output, or files in the user's folder."""

    gigabytes: float
    config: Json
    stored: str | None = None
    folder: Path | None = None
    files: list[Fingerprint] = field(default_factory=list)
    repository: str | None = None
    others: list[str] = field(default_factory=list)
    """The repository's files that are not downloaded."""

    @property
    def hashes(self) -> dict[str, str | None]:
        folder = self.folder or Path()
        return {file.path.relative_to(folder).as_posix(): file.sha256 for file in self.files}


@dataclass(frozen=True)
class Outline:
    """Where the result's pipeline comes from. After `adopt`, that is the adopted tokenizer."""

    start: str | None = None
    """The path of a tokenizer that planning has stored; None if the first step trains one. What
    differs for it in another runtime is no step's doing."""
    steps: tuple[StepSettings, ...] = ()

    def after(self, steps: list[StepSettings], tokenizers: list[str | None]) -> Self:
        is_listed = not (self.start or self.steps) and isinstance(steps[0], Vocab)
        start = tokenizers[0] if is_listed else self.start
        return replace(self, start=start, steps=(*self.steps, *steps))


@dataclass(frozen=True)
class Origin:
    """Where a line of entries began, and every step since: what is known before any job runs."""

    tokenizer: str | None = None
    """The path of the first one. Planning has stored it, unless it is trained."""
    has_base: bool = False
    model: TargetModel = field(default_factory=TargetModel)
    steps: tuple[StepSettings, ...] = ()
    outline: Outline = field(default_factory=Outline)
    original: str | None = None
    """The path of the first base's own files."""
    folder: Path | None = None
    repository: tuple[str, str] | None = None
    """Where that base lies: on disk, or by its name and revision on the Hub."""
    gigabytes: float = 0
    """Of its model, going by its config."""
    id_fields: dict[str, bool] = field(default_factory=dict)
    """That setting of each entry in the line."""

    def after(
        self, steps: list[StepSettings], tokenizers: list[str | None], adopted: "Origin | None"
    ) -> Self:
        first, outline = self.tokenizer or tokenizers[0], (adopted or self).outline
        outline = outline.after(steps, tokenizers)
        return replace(self, tokenizer=first, steps=(*self.steps, *steps), outline=outline)

    @property
    def keeps_special_tokens(self) -> bool:
        """Whether the result is sure to have the first tokenizer's roles and chat template."""
        return not any(step.changes_special_tokens for step in self.steps)


@dataclass(frozen=True)
class PlannedShard:
    path: str
    holdout: float
    estimated_bytes: int
    shares: int
    """How many jobs count it."""


@dataclass(frozen=True)
class OrderedCorpus:
    """A corpus that is not a mix, with its shards in the order of its documents."""

    name: str
    content: Content
    is_holdout: bool
    shards: list[PlannedShard]


@dataclass(frozen=True)
class PlannedSamples:
    """What a job reads as `Samples`."""

    members: dict[str, list[str]]
    paths: dict[str, str]
    """By member."""
    own: str | None = None

    @property
    def files(self) -> list[str]:
        return [self.paths[name] for name in distinct_members(self.members)]

    def only(self, corpora: list[str]) -> Self:
        return replace(self, members={name: self.members[name] for name in corpora}, own=None)

    def with_members_apart(self) -> Self:
        apart = {name: [name] for names in self.members.values() for name in names}
        return replace(self, members=self.members | apart)


@dataclass(frozen=True)
class Materials:
    """What an entry's outputs can be planned from."""

    context: Context
    name: str
    entry: Entry
    tokenizers: dict[str, str | None]
    """The paths of `base` and `result`."""
    model: SourceModel | None
    samples: Callable[[Part, int | None], list[str]]
    """The paths of text sampled from a part of the corpus: that many bytes, or as for checks."""
    measured: PlannedSamples
    """With `calibrate` or `evaluate`: the text of its corpora that the result has not seen."""
    origin: Origin
    frequencies: str | None
    """The path of the result's, on the training text."""
    documents: Callable[[str], list[OrderedCorpus]]
    """For a corpus's name: its members, and then their named holdouts."""
    earlier: dict[str, str] = field(default_factory=dict)
    """The tokenizers that the base was made from: by name, their paths."""
    made: dict[str, str] = field(default_factory=dict)
    """The paths that earlier outputs leave for later ones: `model`, and `untuned` before it."""


@dataclass
class Planned:
    published: dict[str, str] = field(default_factory=dict)
    """By its place in the result's folder: the path of each file or folder to publish."""
    report_parts: list[tuple[list[str], str]] = field(default_factory=list)
    """The path of each `ReportPart`, after the keys under which its metrics go."""
    inputs: Json = field(default_factory=dict)
    """For the manifest."""


class Output(ABC):
    @abstractmethod
    def plan(self, materials: Materials) -> Planned:
        """Nothing is planned unless the entry's settings ask for it."""
