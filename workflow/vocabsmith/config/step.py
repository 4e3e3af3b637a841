"""What the settings of every step say about it, so that a chain can be judged before it runs."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

from vocabsmith.config.section import Section

DEFAULT_DOCUMENTS = 2
RECORDED_DOCUMENTS = 5
"""Counts record at least this many of each word's documents. The report lists tokens with fewer."""
Role: TypeAlias = Literal["pad", "unk", "bos", "eos", "cls", "sep", "mask"]
Template: TypeAlias = Literal["none", "bos", "eos", "bos_eos", "cls_sep"]


class Adopted(NamedTuple):
    """A tokenizer that a step takes in place of the base's."""

    step: str
    tokenizer: str
    revision: str


class StepSettings(Section):
    """The base of each step's settings. Its attributes tell the config and the planner about it."""

    swept: ClassVar[str] = "size"
    """The setting that is a sweep if it is a list."""
    makes_vocabulary: ClassVar[bool] = False
    """Whether nothing of an earlier step would be left."""
    adds_tokens: ClassVar[bool] = False
    """Whether the result may have tokens for which the base's model has no row."""
    learns_characters: ClassVar[bool] = False
    """Whether the result may have characters that neither the base nor a file gave it."""
    is_listed: ClassVar[bool] = False
    """Whether the tokenizer comes from a hand-written list alone, and so exists once planned."""

    @property
    def kind(self) -> str:
        """The step's name in a config, which is also that of its folder and its rule."""
        return type(self).__name__.lower()

    @property
    def needs_corpus(self) -> bool:
        """Whether the step cannot run without counts."""
        return True

    @property
    def goes_by_counts(self) -> bool:
        """Whether the result depends on the counts of a corpus, if it is given one."""
        return self.needs_corpus

    @property
    def needs_parallel(self) -> bool:
        """Whether the corpus has to be a mix with parallel texts, which then shape the result."""
        return False

    @property
    def documents_needed(self) -> int:
        """How many of each word's documents the counts have to record."""
        return max(getattr(self, "min_documents", None) or 0, RECORDED_DOCUMENTS)

    @property
    def moves_ids(self) -> bool:
        """Whether a token that stays may get another id."""
        return False

    @property
    def changes_special_tokens(self) -> bool:
        """Whether a corpus may spell other control tokens afterwards."""
        return False

    @property
    def sets_chat_template(self) -> bool:
        """Whether a corpus of chats has to be rendered again afterwards."""
        return False

    @property
    def adopted(self) -> Adopted | None:
        """The tokenizer that the step takes in place of the base's, if it does."""
        return None

    def size_after(self, size: int | None) -> int | None:
        """Return the most tokens that the result can have, given the number before; or None."""
        return getattr(self, "size", None)

    def for_sharing(self) -> dict[str, Any]:
        """Return the settings as a model card shows them: no defaults, and no local folders."""
        return self.model_dump(exclude_defaults=True)

    def check_base(self, *, has_base: bool) -> None:
        """Raise ValueError if the step needs a base and has none, or the other way round."""

    def check_later_steps(self, later: Sequence["StepSettings"]) -> None:
        """Raise ValueError if one of them would undo this step."""

    @property
    def sweep(self) -> list[int]:
        """The values of the step's sweep; empty if it is not one."""
        values = getattr(self, self.swept, None)
        return values if isinstance(values, list) else []

    def at(self, value: int) -> Self:
        """Return this step at one value of its sweep."""
        return self.model_copy(update={self.swept: value}) if self.sweep else self
