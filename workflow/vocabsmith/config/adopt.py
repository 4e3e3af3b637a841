"""Settings of the `adopt` step."""

from vocabsmith.config.section import Text
from vocabsmith.config.step import StepSettings


class Adopt(StepSettings):
    """Give the base's model another tokenizer, with that one's ids."""

    changes_special_tokens = True
    makes_vocabulary = True
    adds_tokens = True

    tokenizer: Text
    """A Hub id, a folder, a `tokenizer.json`, or another entry's name."""
    revision: Text = "main"
    """With a tokenizer on the Hub: a branch, tag or commit."""

    @property
    def needs_corpus(self) -> bool:
        return False

    @property
    def sets_chat_template(self) -> bool:
        return True
