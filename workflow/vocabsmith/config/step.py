"""What the settings of every step say about it, so that a chain can be judged before it runs."""

from collections.abc import Sequence
from typing import ClassVar, Self

from vocabsmith.config.section import Section

DEFAULT_DOCUMENTS = 2


class StepSettings(Section):
    swept: ClassVar[str] = "size"
    """The setting that is a sweep if it is a list."""
    makes_vocabulary: ClassVar[bool] = False
    """Whether nothing of an earlier step would be left."""
    adds_tokens: ClassVar[bool] = False
    changes_special_tokens: ClassVar[bool] = False

    @property
    def kind(self) -> str:
        """The step's name in a config, which is also that of its module and its rule."""
        return type(self).__name__.lower()

    @property
    def needs_corpus(self) -> bool:
        return True

    @property
    def documents_needed(self) -> int:
        """How many of each word's documents the counts have to record."""
        return max(getattr(self, "min_documents", None) or 0, DEFAULT_DOCUMENTS)

    @property
    def moves_ids(self) -> bool:
        return False

    @property
    def sets_chat_template(self) -> bool:
        """Whether a corpus of chats has to be rendered again afterwards."""
        return False

    def check_later_steps(self, later: Sequence["StepSettings"]) -> None:
        """Raise ValueError if one of them would undo this step."""

    @property
    def sweep(self) -> list[int]:
        """The values of the step's sweep; empty if it is not one."""
        values = getattr(self, self.swept, None)
        return values if isinstance(values, list) else []

    def at(self, value: int) -> Self:
        """This step at one value of its sweep."""
        return self.model_copy(update={self.swept: value}) if self.sweep else self
