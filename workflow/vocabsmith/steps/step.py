"""What a step is made of, what it is given, and what it leaves.

A step is a folder that is listed in `features.STEPS`. It holds:

- `settings.py`: a subclass of `StepSettings`;
- `step.py`: a subclass of `Step`, which makes the edit;
- `checks.py`: a subclass of `StepChecks`, which tests the saved files;
- if it has something to show, `templates/` and `report.py`, as `report/sections.py` describes.

Its rule is in `workflow/rules/steps/NAME.smk`. Planning imports `settings.py` and `step.py`, so
those two must not import a heavy library at the top.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar

from vocabsmith import features
from vocabsmith.checks.check import StepPart
from vocabsmith.config.step import StepSettings
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.constraints import Constraints
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.longest import splits_by_entries
from vocabsmith.tokenizer.roles import CLASS_KEY
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    import pyarrow as pa

    from vocabsmith.counting.frequencies import Frequencies
    from vocabsmith.learning.training_words import Members

InputName: TypeAlias = Literal[
    "words", "phrases", "held_out_words", "frequencies", "parallel", "adopted"
]
"""An input of a step's rule. It fills the field of `StepInputs` that has its name, or with
`parallel` the two that have members."""
Settings = TypeVar("Settings", bound=StepSettings)


@dataclass(frozen=True)
class Outline:
    """What planning knows of a tokenizer that no job has made yet."""

    front_end: FrontEnd
    """It has every added token that the tokenizer may have."""
    has_bytes: bool
    splits_by_entries: bool = False

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        return cls(tokenizer.front_end, bool(tokenizer.byte_alphabet), splits_by_entries(tokenizer))

    def with_front_end(self, **changes: Any) -> Self:
        return replace(self, front_end=replace(self.front_end, **changes))


@dataclass(frozen=True)
class CountPlan:
    """The counts that a step needs, and whether they still hold after it."""

    needs: Sequence[InputName] = ()
    changes_words: bool = False
    """Whether the corpus has to be counted again afterwards."""
    before: Outline | None = None
    """What cuts the step's `words`, if not its own tokenizer."""
    after: Outline | None = None
    """The result, if the step can put added tokens into the front end or change how it cuts."""


@dataclass(frozen=True)
class StepInputs:
    """What a step is given beside its tokenizer. It gets only what it asked for."""

    words: "pa.Table | None" = None
    phrases: "pa.Table | None" = None
    """The words that the front end of `CountPlan.after` cuts."""
    held_out_words: "pa.Table | None" = None
    frequencies: "Frequencies | None" = None
    members: "Members | None" = None
    """The `words` of each member of the mix, with its parallel text."""
    members_by_phrase: "Members | None" = None
    adopted: Tokenizer | None = None
    learned: Path | None = None
    """The file that `SweepStep.learn` wrote."""


@dataclass(frozen=True)
class Outcome:
    """What a step made."""

    tokenizer: Tokenizer
    notes: list[str] = field(default_factory=list)
    """Sentences for the console and the report: whatever did not go exactly as asked."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each token stayed or was added, in a few words."""
    metrics: Json = field(default_factory=dict)
    """For report.json."""
    frequencies: "Frequencies | None" = None
    """Those of the new tokenizer, from a step that `keeps_splits`."""
    for_checks: Json = field(default_factory=dict)
    """Whatever else the step's own checks and metrics need."""

    @property
    def record(self) -> StepPart:
        """What is saved beside the tokenizer."""
        return StepPart([], self.notes, self.metrics, self.reasons, self.for_checks)


@dataclass(frozen=True)
class Step(ABC, Generic[Settings]):
    """An edit of a tokenizer. Only `title` and `apply` are required. Planning calls the rest."""

    settings: Settings
    constraints: Constraints
    root: Path
    """Where the user's relative paths start."""

    title: ClassVar[str]
    """What the console shows before the entry's name, such as "Subsetting"."""
    keeps_splits: ClassVar[bool] = False
    """Whether every text keeps its tokens, so that frequencies need not be worked out again."""

    @abstractmethod
    def apply(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        """Make the edit, as a pure function of the settings and these arguments."""

    def plan_counts(self, outline: Outline) -> CountPlan:
        """Say what has to be counted for this step, on a tokenizer with this outline."""
        return CountPlan()

    def first_outline(self) -> Outline | None:
        """Return the outline to count with, if the step has no base and needs counts."""
        return None

    def files(self) -> dict[str, str]:
        """Return the user's files that the step reads, by what the manifest calls them."""
        return {}

    def end_tokens(self, known: Set[str], *, has_base: bool) -> Iterable[str]:
        """Return the end-of-text tokens that the step adds to those `known` before it."""
        return ()

    def refuse(self, tokenizer: Tokenizer) -> None:
        """Raise the errors that can be known before any counting."""

    def caution(self, gigabytes: float) -> str | None:
        """Return what to tell the user before any work starts on this much text."""
        return None

    def preview(self, tokenizer: Tokenizer | None) -> Tokenizer | None:
        """Return a tokenizer with the result's pipeline and kind of model, but any vocabulary.

        An output uses it to refuse a result before that is made.
        """
        return tokenizer

    def run(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        """Call `apply`, renumber the ids in the config, and keep a class only if it still fits."""
        constraints = self.constraints.following(tokenizer) if tokenizer else self.constraints
        made = replace(self, constraints=constraints).apply(tokenizer, inputs)
        result = made.tokenizer
        if tokenizer and not inputs.adopted:
            from vocabsmith.steps.id_rules import with_ids_followed

            result = with_ids_followed(tokenizer, result, constraints, self.settings)
        if CLASS_KEY in result.config:
            from vocabsmith.tokenizer.own_class import keeping_class

            result = keeping_class(tokenizer, result)
        return replace(made, tokenizer=result)


class SweepStep(Step[Settings]):
    """A step that can do its costly part once for all the values of a sweep."""

    @abstractmethod
    def learn(self, tokenizer: Tokenizer | None, inputs: StepInputs, target: Path) -> None:
        """Write the file that `apply` gets as `inputs.learned`."""


def step_for(
    settings: StepSettings, constraints: Constraints | None = None, root: Path = Path()
) -> Step[Any]:
    """Return the step that these settings belong to."""
    kind = features.subclass_in(f"steps.{settings.kind}.step", Step)  # type: ignore[type-abstract]
    return kind(settings, constraints or Constraints(), root)


def end_of_text_tokens(
    known: Iterable[str | None], steps: Sequence[StepSettings], *, has_base: bool
) -> list[str]:
    """Return the `known` end-of-text tokens and those that the steps will add.

    A corpus is read before any step runs, and has to know them then.
    """
    ends = set(filter(None, known))
    for settings in steps:
        ends |= set(step_for(settings).end_tokens(ends, has_base=has_base))
    return sorted(ends)
