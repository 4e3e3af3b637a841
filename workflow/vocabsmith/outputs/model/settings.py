"""The setting `weights`."""

from collections.abc import Mapping
from typing import Self

from vocabsmith.config.entry import Entry


class ModelEntry(Entry):
    weights: bool = False
    """Also write the base's model, with rows that match."""

    @property
    def needs_model(self) -> bool:
        return self.weights

    def check_output(self) -> None:
        self.require_base("weights")

    def check_bases(self, name: str, bases: Mapping[str, Self]) -> None:
        parent = next(iter(bases), None)
        if self.weights and parent and not bases[parent].weights:
            raise ValueError(
                f"tokenizers.{name}.weights: its base {parent!r} has no model. "
                "Add weights: true there too."
            )
