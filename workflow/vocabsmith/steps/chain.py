"""The chain of steps, which counts again only where a step changes what a word is.

The planner runs it on paths, and the Python interface on values in memory.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

from vocabsmith.corpus import Part
from vocabsmith.steps.step import Need, Step, Traits
from vocabsmith.tokenizer.front_end import FrontEnd

Value = TypeVar("Value")


@dataclass(frozen=True)
class Applied(Generic[Value]):
    """What a step leaves."""

    tokenizer: Value
    front_end: Value
    frequencies: Value
    outcome: Value


@dataclass(frozen=True)
class Link(Generic[Value]):
    """A tokenizer somewhere along a chain."""

    tokenizer: Value | None
    traits: Traits
    front_end: Value
    counted_with: Value
    """A front end whose word counts hold for this tokenizer. It may be an earlier one's."""
    frequencies: Value | None = None
    """Set where they need not be worked out from the words."""
    outcome: Value | None = None
    given: dict[Need, Value | None] = field(default_factory=dict)
    """What the step before it was given."""
    is_first: bool = False
    is_closed: bool = False

    def for_another_corpus(self) -> Self:
        return replace(self, counted_with=self.front_end, frequencies=None)


class Chain(ABC, Generic[Value]):
    """The steps on one corpus, or on none. A subclass says how each value is got."""

    def start(self, tokenizer: Value) -> Link[Value]:
        traits = self.traits(tokenizer)
        front_end = self.front_end(traits.front_end)
        return Link(tokenizer, traits, front_end, front_end, is_first=True)

    def after(
        self, link: Link[Value] | None, step: Step[Any], adopted: Link[Value] | None = None
    ) -> Link[Value]:
        """`adopted` is the other tokenizer, for a step that puts one in this one's place."""
        if link and adopted:
            given: dict[Need, Value | None] = {"adopted": adopted.tokenizer}
            made = self.apply(step, link.tokenizer, given)
            link = replace(adopted.for_another_corpus(), given=given, is_first=False)
            return replace(link, tokenizer=made.tokenizer, outcome=made.outcome)
        if link is None:
            if (traits := step.first_traits()) is None:
                made = self.apply(step, None, {})
                link = self.start(made.tokenizer)
                return replace(link, outcome=made.outcome, is_closed=step.closes_vocabulary)
            front_end = self.front_end(traits.front_end)
            link = Link(None, traits, front_end, front_end)
        elif link.is_first and link.tokenizer is not None:
            self.refuse(step, link.tokenizer)
        before = step.traits_before(link.traits)
        needs, traits = step.needs(before), step.traits_after(before)
        is_recut = before != link.traits or "phrases" in needs
        # Only at a chain's start are the traits exact, so that counts made from them hold later.
        is_exact = link.is_first or link.tokenizer is None
        counts_again = step.changes_words(before) or (is_recut and not is_exact)
        if before != link.traits:
            link = replace(link, counted_with=self.front_end(before.front_end))
        counts: dict[Need, Value | None]
        counts = {need: self.counts(link, need) for need in needs if need != "phrases"}
        if "phrases" in needs:
            link = replace(link, counted_with=self.front_end(traits.front_end))
            counts["phrases"] = self.counts(link, "words")
        made = self.apply(step, link.tokenizer, counts)
        return replace(
            link,
            tokenizer=made.tokenizer,
            traits=traits,
            front_end=made.front_end,
            counted_with=made.front_end if counts_again else link.counted_with,
            frequencies=made.frequencies if step.keeps_splits else None,
            outcome=made.outcome,
            given=counts,
            is_first=False,
        )

    def counts(self, link: Link[Value], need: Need) -> Value | None:
        """None if there is no such text."""
        if need != "frequencies":
            return self.words(link.counted_with, "train" if need == "words" else "held_out")
        if link.frequencies is not None or link.tokenizer is None:
            return link.frequencies
        if (stored := self.stored_ids(link.tokenizer)) is not None:
            return stored
        words = self.counts(link, "words")
        return None if words is None else self.frequencies(link.tokenizer, words)

    @abstractmethod
    def traits(self, tokenizer: Value) -> Traits: ...

    @abstractmethod
    def front_end(self, front_end: FrontEnd) -> Value: ...

    @abstractmethod
    def words(self, front_end: Value, part: Part) -> Value | None: ...

    @abstractmethod
    def frequencies(self, tokenizer: Value, words: Value) -> Value: ...

    @abstractmethod
    def stored_ids(self, tokenizer: Value) -> Value | None:
        """The frequencies of a corpus that is this tokenizer's ids already."""

    @abstractmethod
    def refuse(self, step: Step[Any], tokenizer: Value) -> None: ...

    @abstractmethod
    def apply(
        self, step: Step[Any], tokenizer: Value | None, counts: dict[Need, Value | None]
    ) -> Applied[Value]: ...
