"""Settings of the `adopt` step."""

from pathlib import PurePath
from typing import Any

from vocabsmith.config.section import Text
from vocabsmith.config.step import Adopted, StepSettings
from vocabsmith.reading.names import user_path


class Adopt(StepSettings):
    """Give the base's model another tokenizer, with that one's ids."""

    makes_vocabulary = True
    adds_tokens = True

    tokenizer: Text
    """A Hub id, a folder, a `tokenizer.json`, or another entry's name."""
    revision: Text = "main"
    """With a tokenizer on the Hub: a branch, tag or commit."""

    @property
    def changes_special_tokens(self) -> bool:
        return True

    @property
    def needs_corpus(self) -> bool:
        return False

    @property
    def sets_chat_template(self) -> bool:
        return True

    @property
    def adopted(self) -> Adopted:
        return Adopted(self.kind, self.tokenizer, self.revision)

    def for_sharing(self) -> dict[str, Any]:
        from vocabsmith.locating import may_be_hub_id

        is_on_hub = may_be_hub_id(self.tokenizer) and not user_path(self.tokenizer).exists()
        name = self.tokenizer if is_on_hub else PurePath(self.tokenizer).name
        return super().for_sharing() | {"tokenizer": name}

    def check_base(self, *, has_base: bool) -> None:
        if not has_base:
            raise ValueError("adopt gives the base's model another tokenizer. Give a base.")
