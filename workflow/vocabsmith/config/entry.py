"""Settings of one tokenizer: its base, its chain of steps and what follows from them."""

from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from vocabsmith.config.extend import Extend
from vocabsmith.config.model import Calibrate, Evaluate
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.section import Positive, Section, Text
from vocabsmith.config.subset import Subset
from vocabsmith.config.train import Train
from vocabsmith.config.vocab import Vocab

StepSettings: TypeAlias = Subset | Reorder | Train | Vocab | Extend


class Step(Section):
    """One edit. Each item of `steps` has exactly one of these keys."""

    subset: Subset | None = None
    """Keep some of the tokens."""
    reorder: Reorder | None = None
    """Change only the ids."""
    train: Train | None = None
    """Learn a new vocabulary."""
    vocab: Vocab | None = None
    """Start from a hand-written list."""
    extend: Extend | None = None
    """Add tokens."""

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_name(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {given: {}}
        if isinstance(given, dict) and len(given) == 1:
            return {kind: {} if value is None else value for kind, value in given.items()}
        return given

    @model_validator(mode="after")
    def _check_single(self) -> Self:
        if len(self.given(*type(self).model_fields)) != 1:
            raise ValueError("each step has exactly one name. Start every step with its own '- '.")
        return self

    @property
    def kind(self) -> str:
        return self.given(*type(self).model_fields)[0]

    @property
    def settings(self) -> StepSettings:
        settings: StepSettings = getattr(self, self.kind)
        return settings

    @property
    def needs_corpus(self) -> bool:
        if self.subset:
            return self.subset.needs_corpus
        return self.extend.add is not None if self.extend else self.vocab is None

    @property
    def sweep(self) -> list[int]:
        """The values of the step's sweep; empty if it is not one."""
        values = getattr(self.settings, self._swept_setting, None)
        return values if isinstance(values, list) else []

    def at(self, value: int) -> "Step":
        """This step at one value of its sweep."""
        if not self.sweep:
            return self
        settings = self.settings.model_copy(update={self._swept_setting: value})
        return self.model_copy(update={self.kind: settings})

    @property
    def _swept_setting(self) -> str:
        return "add" if self.extend else "size"


class Checks(Section):
    """How the result is checked."""

    sample_mb: Annotated[Positive, Field(le=16)] = 1
    """Megabytes of held-out text that checks and metrics encode."""
    max_new_unknown_rate: Annotated[float, Field(ge=0, le=1)] = 0.001
    """Where the base has no byte coverage: the most unknowns that a subset may add, per
    held-out token."""


class Entry(Section):
    """One tokenizer to make, or one sweep of them."""

    base: Text | None = None
    """A Hub id, a folder, a `tokenizer.json`, or another entry's name."""
    revision: Text = "main"
    """With a base on the Hub: a branch, tag or commit. It is resolved to a commit and recorded."""
    corpus: Text | None = None
    """The name of a corpus."""
    steps: list[Step] = []
    """Edits, applied in order. With none, the base is only counted and reported on."""
    weights: bool = False
    """Also write the base's model, with rows that match."""
    convert: dict[str, Text] = {}
    """Datasets tokenized with the base (`save_to_disk` folders or Parquet), each rewritten to the
    new ids under the given name."""
    calibrate: Calibrate | None = None
    """Tune new rows on the corpus. Needs `weights` and torch."""
    evaluate: Evaluate | None = None
    """Measure the model before and after: `true`, or settings. Needs `weights` and torch."""
    checks: Checks = Field(default_factory=Checks)
    """How the result is checked."""

    @field_validator("evaluate", mode="before", json_schema_input_type=Evaluate | bool | None)
    @classmethod
    def _expand_switch(cls, given: Any) -> Any:
        # Nested `--config` values arrive as strings.
        if isinstance(given, bool | str):
            return {"true": {}, "false": None}.get(str(given).lower(), given)
        return given

    @model_validator(mode="after")
    def _check_chain(self) -> Self:
        kinds = [step.kind for step in self.steps]
        if self.base is None and kinds[:1] not in (["train"], ["vocab"]):
            raise ValueError("there is nothing to edit. Give a base, or start with train or vocab.")
        if self.base is not None and "vocab" in kinds:
            raise ValueError("vocab makes a tokenizer from its file alone. Remove base.")
        for kind in ("train", "vocab"):
            if kind in kinds[1:]:
                raise ValueError(
                    f"{kind} makes a new vocabulary, which would discard the steps before it. "
                    "Put it first."
                )
        for position, step in enumerate(self.steps):
            _check_followers(step, self.steps[position + 1 :])
            if step.needs_corpus and self.corpus is None:
                raise ValueError(f"{step.kind} needs counts. Give the entry a corpus.")
        sweeps = [step.sweep for step in self.steps if step.sweep]
        if len(sweeps) > 1:
            raise ValueError("only one step of an entry can be a sweep. Use several entries.")
        if sweeps and len(set(sweeps[0])) < len(sweeps[0]):
            raise ValueError("the sweep has the same value twice. Remove one.")
        return self

    @model_validator(mode="after")
    def _check_followups(self) -> Self:
        if self.base is None and (stray := self.given("weights", "convert", "revision")):
            raise ValueError(f"{stray[0]} needs a base. Give one, or remove {stray[0]}.")
        for name in self.given("calibrate", "evaluate"):
            if not self.weights:
                raise ValueError(f"{name} works on the model. Add weights: true.")
            if self.corpus is None:
                raise ValueError(f"{name} needs text. Give the entry a corpus.")
        if self.calibrate and not any(step.train or step.extend for step in self.steps):
            raise ValueError(
                "calibrate tunes new rows, and only train and extend make any. Remove calibrate."
            )
        return self

    @property
    def sweep(self) -> list[int]:
        return next((step.sweep for step in self.steps if step.sweep), [])

    def at(self, value: int) -> "Entry":
        """This entry at one value of its sweep."""
        return self.model_copy(update={"steps": [step.at(value) for step in self.steps]})


def _moves_ids(step: Step) -> bool:
    return bool(step.reorder or (step.subset and step.subset.ids == "compact"))


def _check_followers(step: Step, followers: list[Step]) -> None:
    if step.reorder and followers and followers[0].reorder:
        raise ValueError("a second reorder undoes the first. Keep one.")
    if step.reorder and step.reorder.pin and any(map(_moves_ids, followers)):
        raise ValueError("a later step would move the pinned ids again. Pin in the last reorder.")
    if step.subset is None:
        return
    for later in followers:
        if step.subset.ids == "keep" and _moves_ids(later):
            raise ValueError(
                f"ids: keep promises that no id moves, but the {later.kind} after it moves them. "
                f"Use ids: compact, or remove the {later.kind}."
            )
        if later.extend and step.subset.given("dropped", "segmentation"):
            setting = step.subset.given("dropped", "segmentation")[0]
            raise ValueError(
                f"a subset with {setting}: {getattr(step.subset, setting)} leaves no merges for "
                "extend to continue. Extend first."
            )
