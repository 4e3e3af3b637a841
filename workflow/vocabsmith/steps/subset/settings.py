"""Settings of the `subset` step."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import regex
from pydantic import field_validator, model_validator

from vocabsmith.config.section import Allowance, Count, Share, Sweep, Text, Texts
from vocabsmith.config.step import StepSettings

AMOUNTS = ("size", "fraction", "coverage", "min_count", "max_growth")


class Subset(StepSettings):
    """Keep some of the tokens. Give at most one of `size`, `fraction`, `coverage`, `min_count`
    and `max_growth`. If you give none, only `drop_tokens` and `scripts` remove tokens."""

    size: Sweep | None = None
    """How many tokens stay, special ones included. A list is a sweep."""
    fraction: Share | None = None
    """The size, as a share of the vocabulary."""
    coverage: Share | None = None
    """Keep the commonest tokens, until they cover this share of the corpus's tokens."""
    min_count: Count | None = None
    """Keep the tokens that occur at least this often."""
    max_growth: Allowance | None = None
    """How much longer the training text may get: 0.02 allows 2% more tokens. The step finds the
    smallest size that meets this, to within 1%."""
    languages: Texts = []
    """ISO codes, such as `[en, pt]`. Public word frequencies of these languages count beside the
    corpus, or in place of one. Needs the extra `languages`."""
    by: Literal["frequency", "random"] = "frequency"
    """How the tokens are chosen, with `size` or `fraction`."""
    seed: int = 0
    """The seed for `by: random`."""
    keep: Texts = []
    """Texts whose tokens stay, so that they encode as before."""
    keep_tokens: Texts = []
    """Tokens that stay, spelt as in the vocabulary (`Ġcat`) or as text (`" cat"`)."""
    drop_tokens: Texts = []
    """Tokens that go, along with the tokens that are built from them."""
    scripts: Texts = []
    """Unicode scripts, such as `Latin`. Tokens with a letter of any other script go."""
    ids: Literal["compact", "keep"] = "compact"
    """`keep` leaves every surviving id and the tokenizer's length as they were, so the model
    needs no change."""
    dropped: Literal["split", "replace"] = "split"
    """`split` spells a dropped token from smaller ones. `replace` turns each word without a
    surviving token of its own into the replacement."""
    replacement: Text | None = None
    """The word that `dropped: replace` puts in. Default: the base's unknown token."""
    segmentation: Literal["base", "shortest"] = "base"
    """`shortest` spells each word in the fewest surviving tokens. That gives shorter text, and
    suits a model that will be trained further."""

    @field_validator("languages", mode="before")
    @classmethod
    def _read_norwegian(cls, given: Any) -> Any:
        # YAML reads the code `no` as false.
        codes = given if isinstance(given, list | tuple) else [given]
        return ["no" if code is False else code for code in codes]

    @field_validator("scripts")
    @classmethod
    def _check_scripts(cls, scripts: list[str]) -> list[str]:
        for script in scripts:
            try:
                regex.compile(rf"\p{{Script={regex.escape(script, literal_spaces=True)}}}")
            except regex.error:
                raise ValueError(
                    f"{script!r} is not a Unicode script. Use names such as Latin, Cyrillic, "
                    "Greek, Arabic, Devanagari, Han, Hiragana or Hangul."
                ) from None
        return scripts

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        amounts = self.given(*AMOUNTS)
        if len(amounts) > 1:
            raise ValueError(f"{' and '.join(amounts)} each set how many tokens stay. Keep one.")
        if not amounts and not self.given("drop_tokens", "scripts"):
            raise ValueError(
                f"say how many tokens stay, with one of {', '.join(AMOUNTS)}; "
                "or which go, with drop_tokens or scripts."
            )
        if self.by == "random" and not self.given("size", "fraction"):
            raise ValueError("by: random needs a size or a fraction.")
        if self.languages and (not self.goes_by_counts or self.min_count):
            raise ValueError(
                "languages only say which tokens are common, so they need size, fraction, "
                "coverage or max_growth, and by: frequency."
            )
        if self.max_growth is not None and self.dropped == "replace":
            raise ValueError(
                "dropped: replace gives each word one token, so the text never grows and "
                "max_growth has nothing to limit. Use size or coverage."
            )
        if self.replacement and self.dropped != "replace":
            raise ValueError("a replacement is used only with dropped: replace. Add that.")
        if self.dropped == "replace" and self.segmentation == "shortest":
            raise ValueError(
                "dropped: replace gives each word one token, so segmentation: shortest has "
                "nothing to choose. Remove one of them."
            )
        if both := sorted(set(self.keep_tokens) & set(self.drop_tokens)):
            raise ValueError(f"{both[0]!r} is in keep_tokens and drop_tokens. Remove one.")
        return self

    @property
    def needs_corpus(self) -> bool:
        return self.goes_by_counts and not self.languages

    @property
    def goes_by_counts(self) -> bool:
        return self.by == "frequency" and bool(self.given(*AMOUNTS))

    @property
    def keeps_model(self) -> bool:
        """Whether the result has the base's kind of model, with its merges or scores."""
        return not self.given("dropped", "segmentation")

    def size_of(self, available: int) -> int | None:
        """Return how many of so many tokens stay, if `size` or `fraction` says so."""
        if self.fraction is not None:
            return round(self.fraction * available)
        return self.size if isinstance(self.size, int) else None

    @property
    def moves_ids(self) -> bool:
        return self.ids == "compact"

    def check_later_steps(self, later: Sequence[StepSettings]) -> None:
        for step in later:
            if self.ids == "keep" and step.moves_ids:
                raise ValueError(
                    f"ids: keep promises that no id moves, but the {step.kind} after it moves "
                    f"them. Use ids: compact, or remove the {step.kind}."
                )
            if step.learns_characters and (given := self.given("dropped", "segmentation")):
                raise ValueError(
                    f"a subset with {given[0]}: {getattr(self, given[0])} leaves no merges for "
                    f"{step.kind} to continue. {step.kind.title()} first."
                )
