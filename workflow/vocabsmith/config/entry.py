"""Settings of one tokenizer: its base, its chain of steps and its outputs."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from vocabsmith.config.adopt import Adopt
from vocabsmith.config.export import Export, Tiktoken
from vocabsmith.config.extend import Extend
from vocabsmith.config.model import Calibrate, Evaluate
from vocabsmith.config.outputs import Shortlist, Tokenize
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.section import Positive, Section, Text, Texts, switched
from vocabsmith.config.special import Special
from vocabsmith.config.step import StepSettings
from vocabsmith.config.subset import Subset
from vocabsmith.config.train import Train
from vocabsmith.config.vocab import Vocab


class StepItem(Section):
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
    special: Special | None = None
    """Add, rename or assign control tokens."""
    adopt: Adopt | None = None
    """Take another tokenizer."""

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
    def settings(self) -> StepSettings:
        return next(settings for _, settings in self if isinstance(settings, StepSettings))

    @classmethod
    def of(cls, settings: StepSettings) -> Self:
        return cls.model_validate({settings.kind: settings})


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

    base: Text | None = None
    """A Hub id, a folder, a `tokenizer.json`, or another entry's name. It can also be a
    SentencePiece, tiktoken, Tekken or GGUF file. Name such a file on the Hub as
    `owner/name/file`."""
    revision: Text = "main"
    """With a base on the Hub: a branch, tag or commit. It is resolved to a commit and recorded."""
    tiktoken: Tiktoken | None = None
    """With a tiktoken file as the base: its pattern and special tokens."""
    corpus: Text | None = None
    """The name of a corpus."""
    test_on: Texts = []
    """Further corpora to measure the tokenizer and the model on. No step looks at them, so
    `subset` does not protect their characters."""
    steps: list[StepItem] = []
    """Edits, applied in order. With none, the base is only counted and reported on."""
    weights: bool = False
    """Also write the base's model, with rows that match."""
    convert: dict[str, Text] = {}
    """Datasets that were tokenized with the base, as `save_to_disk` folders or Parquet. Each is
    rewritten to the new ids, and saved under the name that you give it."""
    id_fields: dict[Text, bool] = {}
    """Whether a field in the base's configs, or a column under `convert`, holds token ids, as in
    `{cursor_id: true, speaker_id: false}`. The run asks for this where it cannot tell."""
    calibrate: Calibrate | None = None
    """Tune the new rows, or the whole model, on the corpus. Needs `weights` and torch."""
    evaluate: Evaluate | None = None
    """Measure the model before and after: `true`, or settings. Needs `weights` and torch."""
    tokenize: Tokenize | None = None
    """Write the corpus as ids, to train a model on: `true`, or settings."""
    shortlist: Shortlist | None = None
    """Write the commonest ids, as a draft vocabulary for speculative decoding. Needs torch."""
    export: Export | None = None
    """Write the result for llama.cpp, SentencePiece, tiktoken or ONNX."""
    checks: Checks = Field(default_factory=Checks)
    """How the result is checked."""

    @field_validator("evaluate", mode="before", json_schema_input_type=Evaluate | bool | None)
    @classmethod
    def _expand_switch(cls, given: Any) -> Any:
        return switched(given)

    @field_validator("tokenize", mode="before", json_schema_input_type=Tokenize | bool | None)
    @classmethod
    def _expand_tokenize(cls, given: Any) -> Any:
        return switched(given)

    @model_validator(mode="after")
    def _check_chain(self) -> Self:
        steps = self.chain
        if self.adopted and self.base is None:
            raise ValueError("adopt gives the base's model another tokenizer. Give a base.")
        if self.adopted and self.convert:
            raise ValueError(
                "convert cannot follow adopt, which splits all text anew. Make the dataset a "
                "corpus, and write it again with tokenize."
            )
        if self.base is None and not (steps and steps[0].makes_vocabulary):
            raise ValueError("there is nothing to edit. Give a base, or start with train or vocab.")
        if self.base is not None and any(isinstance(step, Vocab) for step in steps):
            raise ValueError("vocab makes a tokenizer from its file alone. Remove base.")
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
        return self

    @model_validator(mode="after")
    def _check_outputs(self) -> Self:
        if self.base is None and (
            stray := self.given("weights", "convert", "id_fields", "revision", "tiktoken")
        ):
            raise ValueError(f"{stray[0]} needs a base. Give one, or remove {stray[0]}.")
        for name in self.given("calibrate", "evaluate"):
            if not self.weights:
                raise ValueError(f"{name} works on the model. Add weights: true.")
            if self.corpus is None and not (name == "evaluate" and self.test_on):
                raise ValueError(f"{name} needs text. Give the entry a corpus.")
        if self.corpus is None and self.tokenize and not self.tokenize.corpus:
            raise ValueError(
                "tokenize needs text. Give the entry a corpus, or set tokenize.corpus."
            )
        if self.corpus is None and self.shortlist:
            raise ValueError("shortlist needs counts. Give the entry a corpus.")
        if self.calibrate and not self.tunes_model and not any(s.adds_tokens for s in self.chain):
            raise ValueError(
                "calibrate tunes new rows, and none of the steps adds a token. Add tune: model, "
                "or remove calibrate."
            )
        return self

    @property
    def corpus_names(self) -> list[str]:
        """Every corpus that it names."""
        names = (self.corpus, self.tokenize and self.tokenize.corpus, *self.test_on)
        return [name for name in names if name]

    @property
    def tunes_model(self) -> bool:
        return self.calibrate is not None and self.calibrate.tune == "model"

    @property
    def chain(self) -> list[StepSettings]:
        return [item.settings for item in self.steps]

    @property
    def adopted(self) -> Adopt | None:
        return self.steps[0].adopt if self.steps else None

    @property
    def sweep(self) -> list[int]:
        return next((step.sweep for step in self.chain if step.sweep), [])

    def at(self, value: int) -> "Entry":
        """This entry at one value of its sweep."""
        return self.model_copy(update={"steps": [StepItem.of(s.at(value)) for s in self.chain]})
