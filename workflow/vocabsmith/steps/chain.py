"""The chain of steps, which counts again only where a step changes what a word is.

The planner runs it on paths, and the Python interface on values in memory.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

from vocabsmith.corpus import Part
from vocabsmith.steps.step import InputName, Outline, Step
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
class ChainState(Generic[Value]):
    """The tokenizer before or after a step, and the counts that hold for it."""

    tokenizer: Value | None
    outline: Outline
    front_end: Value
    counted_with: Value
    """A front end whose word counts hold for this tokenizer. It may be an earlier one's."""
    frequencies: Value | None = None
    """Set where they need not be worked out from the words."""
    outcome: Value | None = None
    given: dict[InputName, Value | None] = field(default_factory=dict)
    """What the step before it was given."""
    is_first: bool = False
    """Whether the tokenizer exists while planning, as a base does."""
    is_closed: bool = False
    """Whether it descends from a list, which is meant to leave other text unknown."""

    def for_another_corpus(self) -> Self:
        """Return this state without what was counted so far."""
        return replace(self, counted_with=self.front_end, frequencies=None)


class Chain(ABC, Generic[Value]):
    """The steps on one corpus, or on none. A subclass says how each value is got."""

    def start(self, tokenizer: Value) -> ChainState[Value]:
        """Return the state of a tokenizer that no step has edited."""
        outline = self.outline(tokenizer)
        front_end = self.front_end(outline.front_end)
        return ChainState(tokenizer, outline, front_end, front_end, is_first=True)

    def after(
        self,
        state: ChainState[Value] | None,
        step: Step[Any],
        adopted: ChainState[Value] | None = None,
    ) -> ChainState[Value]:
        """Run a step. `adopted` is the other tokenizer, if the step takes one."""
        if state and adopted:
            given: dict[InputName, Value | None] = {"adopted": adopted.tokenizer}
            made = self.apply(step, state.tokenizer, given)
            state = replace(adopted.for_another_corpus(), given=given, is_first=False)
            return replace(state, tokenizer=made.tokenizer, outcome=made.outcome)
        if state is None:
            if (outline := step.first_outline()) is None:
                made = self.apply(step, None, {})
                state = self.start(made.tokenizer)
                return replace(state, outcome=made.outcome, is_closed=step.settings.is_listed)
            front_end = self.front_end(outline.front_end)
            state = ChainState(None, outline, front_end, front_end)
        elif state.is_first and state.tokenizer is not None:
            self.refuse(step, state.tokenizer)
        return self._count_and_apply(state, step)

    def _count_and_apply(self, state: ChainState[Value], step: Step[Any]) -> ChainState[Value]:
        plan = step.plan_counts(state.outline)
        before = plan.before or state.outline
        after = plan.after or before
        is_recut = before != state.outline or "phrases" in plan.needs
        # Only at a chain's start is the outline exact, so that counts made from it hold later.
        is_exact = state.is_first or state.tokenizer is None
        counts_again = plan.changes_words or (is_recut and not is_exact)
        if before != state.outline:
            state = replace(state, counted_with=self.front_end(before.front_end))
        given: dict[InputName, Value | None]
        given = {name: self.counts(state, name) for name in plan.needs if name != "phrases"}
        if "phrases" in plan.needs:
            state = replace(state, counted_with=self.front_end(after.front_end))
            given["phrases"] = self.counts(state, "words")
        made = self.apply(step, state.tokenizer, given)
        return replace(
            state,
            tokenizer=made.tokenizer,
            outline=after,
            front_end=made.front_end,
            counted_with=made.front_end if counts_again else state.counted_with,
            frequencies=made.frequencies if step.keeps_splits else None,
            outcome=made.outcome,
            given=given,
            is_first=False,
        )

    def counts(self, state: ChainState[Value], name: InputName) -> Value | None:
        """Return one of a step's inputs for a state; None without such text."""
        if name == "parallel":
            return self.parallel()
        if name != "frequencies":
            return self.words(state.counted_with, "train" if name == "words" else "held_out")
        if state.frequencies is not None or state.tokenizer is None:
            return state.frequencies
        if (stored := self.stored_ids(state.tokenizer)) is not None:
            return stored
        words = self.counts(state, "words")
        return None if words is None else self.frequencies(state.tokenizer, words)

    def parallel(self) -> Value | None:
        """Return the parallel texts that a step may go by."""
        return None

    @abstractmethod
    def outline(self, tokenizer: Value) -> Outline: ...

    @abstractmethod
    def front_end(self, front_end: FrontEnd) -> Value: ...

    @abstractmethod
    def words(self, front_end: Value, part: Part) -> Value | None: ...

    @abstractmethod
    def frequencies(self, tokenizer: Value, words: Value) -> Value: ...

    @abstractmethod
    def stored_ids(self, tokenizer: Value) -> Value | None:
        """Return the frequencies of a corpus that is this tokenizer's ids already."""

    @abstractmethod
    def refuse(self, step: Step[Any], tokenizer: Value) -> None: ...

    @abstractmethod
    def apply(
        self, step: Step[Any], tokenizer: Value | None, given: dict[InputName, Value | None]
    ) -> Applied[Value]: ...
