"""The files under repair, and the record of what is done to them.

Repairs edit the files' own JSON and not a `Tokenizer`, so all that they do not touch survives.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from vocabsmith.checks.findings import listed_tokens
from vocabsmith.jsonfiles import Json
from vocabsmith.model.config_ids import stated_rows
from vocabsmith.tokenizer.components import stored_ids
from vocabsmith.tokenizer.faults import and_more
from vocabsmith.tokenizer.files import SavedTokenizer


@dataclass(frozen=True)
class Change:
    name: str
    """The fault or warning that it repairs."""
    detail: str


@dataclass
class WorkingCopy:
    saved: SavedTokenizer
    older_ids: dict[str, int] = field(default_factory=dict)
    """The vocab.json or vocab.txt that lies beside tokenizer.json."""
    changes: list[Change] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    """By finding: why it was left, where there is more to say than usual."""
    notes: list[str] = field(default_factory=list)

    @property
    def spec(self) -> Json:
        return self.saved.spec

    @property
    def model(self) -> Json:
        model: Json = self.spec["model"]
        return model

    @property
    def added(self) -> list[Json]:
        return [entry for entry in self.spec.get("added_tokens") or [] if entry["content"]]

    @property
    def listed(self) -> list[tuple[str, int]]:
        return listed_tokens(self.saved.config)

    @cached_property
    def rows(self) -> int | None:
        """The rows of the neighbouring model, if there is one."""
        return min(stated_rows(self.saved.model_config), default=None)

    def stated_ids(self) -> dict[str, list[int]]:
        """Return each id that the files state for a token, outside the vocabulary itself."""
        stored = stored_ids(self.spec.get("post_processor"), self.spec.get("padding"))
        stated = defaultdict(list)
        for token, token_id in (
            *((entry["content"], entry["id"]) for entry in self.added),
            *self.listed,
            *(slot[1:] for slot in stored),
        ):
            if type(token_id) is int and token_id >= 0:
                stated[token].append(token_id)
        return dict(stated)

    def record(self, name: str, detail: str) -> None:
        self.changes.append(Change(name, detail))


def examples(items: Iterable[object]) -> str:
    listed = list(items)
    return ", ".join(map(str, listed[:3])) + and_more(len(listed[3:]))
