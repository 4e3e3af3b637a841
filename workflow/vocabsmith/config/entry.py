"""Settings of one tokenizer: its base, its corpus and its steps."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from vocabsmith.config.section import Count, Positive, Section, Text, Texts
from vocabsmith.config.step import Adopted, StepSettings
from vocabsmith.config.step_item import StepItem
from vocabsmith.runtime_formats import format_names


class Checks(Section):
    """How the result is checked."""

    sample_mb: Annotated[Positive, Field(le=16)] = 1
    """Megabytes of held-out text that checks and metrics encode."""
    max_new_unknown_rate: Annotated[float, Field(ge=0, le=1)] = 0.001
    """For a base without byte tokens: how many unknown tokens a subset may add, as a share of the
    held-out tokens of each member of the corpus. Characters that only the held-out text has count
    as unknown, unless the subset would keep them anyway."""
    max_unknown_rate: Annotated[float, Field(ge=0, le=1)] = 0.5
    """For a base without byte tokens: the share of the training text, and of each member of a mix,
    that may be unknown to it. Above that, `subset` and `reorder` fail, because their counts
    mean little."""
    max_mismatch_rate: Annotated[float, Field(ge=0, le=1)] = 0
    """With `export`: the share of the sampled texts on which a runtime may give other ids, for a
    known cause. Ties, and text that spells a control token, do not count."""
    accept: list[Literal["base_faults", "class_kept", "ids_match_base", "inputs_kept"]] = []
    """Checks whose failure you accept, so that it is only a note. `base_faults`: the result may
    have a fault that the base has, such as a missing decoder. `class_kept`: it may
    lack what the base's transformers class does. `ids_match_base`: stored ids are the base's,
    though they do not encode back to themselves. `inputs_kept`: an adopted tokenizer may lack the
    template, mask token or chat template that the model is used to."""


class Entry(Section):
    """One tokenizer to make, or one sweep of them."""

    base: Text | None = Field(
        default=None,
        description="A Hub id, a folder, a `tokenizer.json`, or another entry's name. It can also "
        f"be a {format_names()} file. Name such a file on the Hub as `owner/name/file`.",
    )
    revision: Text = "main"
    """With a base on the Hub: a branch, tag or commit. It is resolved to a commit and recorded."""
    corpus: Text | None = None
    """The name of a corpus."""
    test_on: Texts = []
    """Further corpora to measure the tokenizer and the model on. No step looks at them, so
    `subset` does not protect their characters."""
    steps: list[StepItem] = []
    """Edits, applied in order. With none, the base is only counted and reported on."""
    id_fields: dict[Text, bool] = {}
    """Whether a field in the base's configs, or a column under `convert`, holds token ids, as in
    `{cursor_id: true, speaker_id: false}`. The run asks for this where it cannot tell."""
    pad_to_multiple_of: Annotated[Count, Field(le=65_536)] | None = None
    """Round `vocab_size` up to a multiple of this, with spare rows that are never generated. It
    applies to the model that `weights` writes, and to `meta.json` of the token files."""
    checks: Checks = Field(default_factory=Checks)
    """How the result is checked."""

    # Each output adds its setting in a subclass, and config/root.py joins those. An output that
    # overrides one of these methods need not call `super()`: all versions are called.

    def check_output(self) -> None:
        """Raise ValueError if the output's setting does not go with the entry's others."""

    def check_bases(self, name: str, bases: Mapping[str, Self]) -> None:
        """Raise ValueError if the output cannot be made from the entries that this one, `name`,
        is based on. The nearest comes first."""

    def output_corpora(self) -> dict[str, str]:
        """Return the corpora that the output names, each under its setting."""
        return {}

    def states_vocab_size(self) -> bool:
        """Return whether the output is asked for, and has a `vocab_size` to pad."""
        return False

    # The planner asks these. The output that makes one true overrides it.

    @property
    def needs_model(self) -> bool:
        """Whether the base's model has to be fetched, beside its tokenizer."""
        return False

    @property
    def tuning(self) -> Literal["rows", "model"] | None:
        """What is trained after the model is written: its new rows, all of it, or nothing."""
        return None

    @property
    def resets_rows(self) -> bool:
        """Whether rows of the base's own tokens are asked to start afresh."""
        return False

    @property
    def measures_model(self) -> bool:
        """Whether the model is measured. A small corpus is then held out by passage."""
        return False

    @property
    def has_id_columns(self) -> bool:
        """Whether `id_fields` may name columns of a dataset, and not only fields of a config."""
        return False

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_steps()
        self.require_base("id_fields", "revision")
        self._call_all("check_output")
        if self.pad_to_multiple_of and not any(self._call_all("states_vocab_size")):
            raise ValueError(
                "pad_to_multiple_of pads a model or token files. Add weights: true or tokenize."
            )
        return self

    def _check_steps(self) -> None:
        steps = self.chain
        for step in steps:
            step.check_base(has_base=self.base is not None)
        if self.base is None and not (steps and steps[0].makes_vocabulary):
            raise ValueError("there is nothing to edit. Give a base, or start with train or vocab.")
        for step in steps[1:]:
            if step.makes_vocabulary:
                raise ValueError(
                    f"{step.kind} makes a new vocabulary, which would discard the steps before "
                    "it. Put it first."
                )
        for position, step in enumerate(steps):
            step.check_later_steps(steps[position + 1 :])
            if step.needs_corpus and self.corpus is None:
                raise ValueError(f"{step.kind} needs counts. Give the entry a corpus.")
        sweeps = [step.sweep for step in steps if step.sweep]
        if len(sweeps) > 1:
            raise ValueError("only one step of an entry can be a sweep. Use several entries.")
        if sweeps and len(set(sweeps[0])) < len(sweeps[0]):
            raise ValueError("the sweep has the same value twice. Remove one.")

    def require_base(self, *settings: str) -> None:
        """Raise ValueError if one of these settings is given without a base."""
        if self.base is None and (stray := self.given(*settings)):
            raise ValueError(f"{stray[0]} needs a base. Give one, or remove {stray[0]}.")

    def check_all_bases(self, name: str, bases: Mapping[str, Self]) -> None:
        self._call_all("check_bases", name, bases)

    def _call_all(self, method: str, *arguments: Any) -> list[Any]:
        """Call every output's version of a method, in the order of the outputs."""
        classes = (one for one in reversed(type(self).__mro__) if method in vars(one))
        return [getattr(one, method)(self, *arguments) for one in classes]

    @property
    def corpus_references(self) -> list[tuple[str, str]]:
        """Every corpus that the entry names, as (setting, corpus)."""
        own = [("corpus", self.corpus)] if self.corpus else []
        of_outputs = [pair for found in self._call_all("output_corpora") for pair in found.items()]
        return [*own, *of_outputs, *(("test_on", name) for name in self.test_on)]

    @property
    def corpus_names(self) -> list[str]:
        return [name for _, name in self.corpus_references]

    @property
    def chain(self) -> list[StepSettings]:
        return [item.settings for item in self.steps]

    @property
    def needs_parallel(self) -> bool:
        return any(step.needs_parallel for step in self.chain)

    @property
    def adopted(self) -> Adopted | None:
        """The tokenizer that the first step takes in place of the base's, if it does."""
        return self.chain[0].adopted if self.steps else None

    @property
    def sweep(self) -> list[int]:
        return next((step.sweep for step in self.chain if step.sweep), [])

    def at(self, value: int) -> Self:
        """Return this entry at one value of its sweep."""
        return self.model_copy(update={"steps": [StepItem.of(s.at(value)) for s in self.chain]})
