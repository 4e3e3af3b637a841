"""The setting `export.tiktoken`, and an entry's `tiktoken`, for such a file as the base."""

from pydantic import NonNegativeInt

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Section, Text
from vocabsmith.outputs.export.runtime_settings import RuntimeSettings


class Tiktoken(Section):
    """What a tiktoken file leaves out. By default it is read from a `tiktoken.json` beside it."""

    pattern: Text | None = None
    """The regular expression that splits text, or a name: `gpt2`, `gpt4` (also `cl100k_base`),
    `gpt4o` (also `o200k_base`) or `qwen`."""
    special_tokens: dict[Text, NonNegativeInt] | list[Text] = []
    """The special tokens, each with its id. In a plain list, they take the ids after the last
    rank."""


class TiktokenEntry(Entry):
    tiktoken: Tiktoken | None = None
    """With a tiktoken file as the base: its pattern and special tokens."""

    def check_output(self) -> None:
        self.require_base("tiktoken")


class TiktokenSettings(RuntimeSettings):
    entry = TiktokenEntry

    tiktoken: bool = False
    """A list of ranks, with its pattern and special tokens."""
