"""What every step is: one object with its needs, its refusals, its edit and its checks.

The planner makes these objects on every run, so a step imports its libraries inside its methods.
"""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar

from vocabsmith.config.step import StepSettings
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.constraints import Constraints
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.longest import splits_by_entries
from vocabsmith.tokenizer.roles import CLASS_KEY
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    import pyarrow as pa

    from vocabsmith.checks.check import Check
    from vocabsmith.checks.request import Reading
    from vocabsmith.checks.subject import Edit, Probes
    from vocabsmith.counting.frequencies import Frequencies

Need: TypeAlias = Literal["words", "phrases", "held_out_words", "frequencies", "adopted"]
Settings = TypeVar("Settings", bound=StepSettings)


@dataclass(frozen=True)
class Traits:
    """What is known of a chain's tokenizer before anything is counted. The front end has every
    added token that it may have by then."""

    front_end: FrontEnd
    has_bytes: bool
    splits_by_entries: bool = False

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        return cls(tokenizer.front_end, bool(tokenizer.byte_alphabet), splits_by_entries(tokenizer))


@dataclass(frozen=True)
class Counts:
    """What a step is given beside its tokenizer: its needs, and nothing else."""

    words: "pa.Table | None" = None
    held_out_words: "pa.Table | None" = None
    frequencies: "Frequencies | None" = None
    learned: Path | None = None
    """The file that `learn` wrote for the whole sweep."""
    adopted: Tokenizer | None = None
    phrases: "pa.Table | None" = None
    """The words of the front end that `traits_after` gives."""


@dataclass(frozen=True)
class Outcome:
    tokenizer: Tokenizer
    notes: list[str] = field(default_factory=list)
    """Sentences for the console and the report: whatever did not go exactly as asked."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each token stayed or was added, in a few words."""
    metrics: Json = field(default_factory=dict)
    """For report.json."""
    frequencies: "Frequencies | None" = None
    """Those of the new tokenizer, from a step that `keeps_splits`."""
    baseline_merges: list[tuple[str, str]] = field(default_factory=list)
    """Those that gave way to superwords, for the report to compare with."""


@dataclass(frozen=True)
class Step(ABC, Generic[Settings]):
    settings: Settings
    constraints: Constraints
    root: Path
    """Where the user's relative paths start."""

    doing: ClassVar[str]
    """For the progress display, as in "Subsetting"."""
    keeps_splits: ClassVar[bool] = False
    """Whether every text keeps its tokens, so that frequencies need not be worked out again."""
    learns_sweeps: ClassVar[bool] = False
    """Whether `learn` can do the costly part once for all the values of a sweep."""
    closes_vocabulary: ClassVar[bool] = False
    """Whether the user asked for all other text to be unknown, from this step on."""

    def files(self) -> dict[str, str]:
        """The user's files that the step reads, by what the manifest calls them."""
        return {}

    def first_traits(self) -> Traits | None:
        """Without a base: those of the tokenizer to come, if it is made from counts."""
        return None

    def needs(self, traits: Traits) -> list[Need]:
        return []

    def changes_words(self, traits: Traits) -> bool:
        """Whether the corpus has to be counted again afterwards."""
        return False

    def traits_before(self, traits: Traits) -> Traits:
        """For a step that needs other words than its tokenizer's own."""
        return traits

    def traits_after(self, traits: Traits) -> Traits:
        """For a step that can put added tokens into the front end, or change how it cuts."""
        return traits

    def refuse(self, tokenizer: Tokenizer) -> None:
        """Raise the errors that can be known before any counting."""

    def caution(self, gigabytes: float) -> str | None:
        """What to tell the user before any work starts on this much text."""
        return None

    def foresee(self, tokenizer: Tokenizer | None) -> Tokenizer | None:
        """One with the result's pipeline and kind of model, for an export to refuse early."""
        return tokenizer

    def learn(self, base: Tokenizer | None, counts: Counts, target: Path) -> None:
        raise NotImplementedError

    @abstractmethod
    def apply(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        """The edit: a pure function of the settings and these arguments."""

    def run(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        """What a chain calls: the edit, with its config's ids, under a class that still fits it."""
        constraints = self.constraints.following(tokenizer) if tokenizer else self.constraints
        made = replace(self, constraints=constraints).apply(tokenizer, counts)
        if tokenizer and not counts.adopted:
            from vocabsmith.steps.id_rules import with_ids_followed

            edited = with_ids_followed(tokenizer, made.tokenizer, constraints, self.settings.kind)
            made = replace(made, tokenizer=edited)
        if CLASS_KEY not in made.tokenizer.config:
            return made
        from vocabsmith.tokenizer.own_class import keeping_class

        return replace(made, tokenizer=keeping_class(tokenizer, made.tokenizer))

    @abstractmethod
    def checks(self, edit: "Edit", probes: "Probes") -> Iterator["Check"]:
        """What the step promises, tested on the saved files."""

    def readings(self, edit: "Edit") -> Iterator["Reading"]:
        """Each setting that shapes the result, read back from the saved files."""
        return iter(())

    def loses_text(self, edit: "Edit") -> bool:
        """Loss that the user asked for is measured, not failed."""
        return False

    def sets_unknown(self) -> bool:
        """Whether it is meant to change which token stands for unknown text."""
        return False

    def changed_settings(self, before: Tokenizer) -> set[str]:
        """The keys of tokenizer_config.json that it is asked to change, and "template" for the
        tokens around each text."""
        return set()

    def metrics(self, edit: "Edit", probes: "Probes") -> Json:
        """What it measures on the held-out text, for report.json."""
        return {}


def step_for(
    settings: StepSettings, constraints: Constraints | None = None, root: Path = Path()
) -> Step[Any]:
    """The object of a step that `config.entry.StepItem` lists: `steps.subset.SubsetStep`, say."""
    module = importlib.import_module(f"vocabsmith.steps.{settings.kind}")
    kind: type[Step[Any]] = getattr(module, f"{type(settings).__name__}Step")
    return kind(settings, constraints or Constraints(), root)
