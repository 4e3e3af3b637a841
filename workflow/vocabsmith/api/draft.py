"""`Draft`: a tokenizer that is being edited in Python."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vocabsmith.api.history import History, load_base
from vocabsmith.api.saving import save_checked
from vocabsmith.api.texts import Texts
from vocabsmith.checks.check import Check
from vocabsmith.config.entry import Checks
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.model.settings import ModelEntry
from vocabsmith.tokenizer.id_map import NO_ID, base_ids


class Draft:
    """A tokenizer being edited. Each edit takes its step's settings and returns a new draft."""

    def __init__(self, history: History) -> None:
        self._history = history

    def __len__(self) -> int:
        return len(self._history.tokenizer)

    def __repr__(self) -> str:
        return f"<Draft: {self._history.tokenizer.kind}, {len(self):,} tokens>"

    @property
    def notes(self) -> list[str]:
        """Whatever did not go exactly as asked."""
        return [note for edit in self._history.edits for note in edit.outcome.notes]

    @property
    def id_map(self) -> list[int | None]:
        """For each id, that token's id in the base; None for a new token."""
        if (base := self._history.base) is None:
            return [None] * len(self)
        ids = base_ids(base.tokenizer, self._history.tokenizer).tolist()
        return [None if base_id == NO_ID else base_id for base_id in ids]

    def subset(self, texts: Texts | None = None, /, **settings: Any) -> "Draft":
        """Keep some of the tokens."""
        return Draft(self._history.then("subset", settings, texts))

    def reorder(self, texts: Texts, /, **settings: Any) -> "Draft":
        """Give the commonest tokens the smallest ids."""
        return Draft(self._history.then("reorder", settings, texts))

    def extend(self, texts: Texts | None = None, /, **settings: Any) -> "Draft":
        """Add tokens after the last id."""
        return Draft(self._history.then("extend", settings, texts))

    def train(self, texts: Texts, /, **settings: Any) -> "Draft":
        """Learn a new vocabulary, with the base's pipeline and special tokens."""
        return Draft(self._history.then("train", settings, texts))

    def special(self, **settings: Any) -> "Draft":
        """Add, rename or assign control tokens."""
        return Draft(self._history.then("special", settings))

    def adopt(self, tokenizer: "str | Path | Draft", *, revision: str = "main") -> "Draft":
        """Give the base's model another tokenizer: a Hub id, a folder, a file or a draft."""
        if isinstance(tokenizer, Draft):
            other = tokenizer._history
        else:
            other = History(load_base(tokenizer, revision))
        settings = {"tokenizer": str(tokenizer), "revision": revision}
        return Draft(self._history.adopting("adopt", settings, other))

    def save(
        self,
        folder: str | Path,
        *,
        held_out: Texts = (),
        weights: bool = False,
        reset: str | Sequence[str] = (),
        pad_to_multiple_of: int | None = None,
        checks: Mapping[str, Any] | None = None,
    ) -> list[Check]:
        """Run the workflow's checks, on `held_out` too, and write a new folder if none fails.

        The other arguments are an entry's settings. What else the checks find comes as warnings.
        """
        limits = validate(Checks, dict(checks or {}))
        if weights and self._history.base is None:
            raise VocabsmithError("weights=True needs a base. Start from vocabsmith.load.")
        if not weights and (reset or pad_to_multiple_of is not None):
            setting = "reset" if reset else "pad_to_multiple_of"
            raise VocabsmithError(f"{setting} changes the model's rows. Pass weights=True.")
        settings = {"weights": weights, "reset": reset, "pad_to_multiple_of": pad_to_multiple_of}
        rows = validate(ModelEntry, {"base": "base", **settings})
        saved, found = save_checked(self._history, folder, held_out, limits, rows)
        if saved.tokenizer.tokens != self._history.tokenizer.tokens:
            self._history = saved
            warnings.warn(
                "The subset now keeps more tokens, for the sake of held_out, so ids have moved. "
                "The draft has followed: read its id_map again.",
                stacklevel=2,
            )
        for note in found.notes:
            warnings.warn(note, stacklevel=2)
        return found.checks
