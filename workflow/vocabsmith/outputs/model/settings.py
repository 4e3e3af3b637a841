"""The settings `weights` and `reset`."""

from collections.abc import Mapping
from typing import Literal, Self

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Texts


class ModelEntry(Entry):
    weights: bool = False
    """Also write the base's model, with rows that match."""
    reset: Literal["untrained"] | Texts = []
    """With `weights`: tokens whose rows start afresh, as a new token's do. `untrained` stands for
    those that `vocabsmith inspect --weights` finds in the base."""

    @property
    def needs_model(self) -> bool:
        return self.weights

    @property
    def resets_rows(self) -> bool:
        return bool(self.reset)

    def states_vocab_size(self) -> bool:
        return self.weights

    def check_output(self) -> None:
        self.require_base("weights")
        if self.reset and not self.weights:
            raise ValueError("reset changes the model's rows. Add weights: true.")

    def check_bases(self, name: str, bases: Mapping[str, Self]) -> None:
        parent = next(iter(bases), None)
        if self.weights and parent and not bases[parent].weights:
            raise ValueError(
                f"tokenizers.{name}.weights: its base {parent!r} has no model. "
                "Add weights: true there too."
            )
