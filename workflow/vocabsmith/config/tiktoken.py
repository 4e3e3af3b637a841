"""Settings for a tiktoken file as the base."""

from pydantic import NonNegativeInt

from vocabsmith.config.section import Section, Text


class Tiktoken(Section):
    """What a tiktoken file leaves out. By default it is read from a `tiktoken.json` beside it."""

    pattern: Text | None = None
    """The regular expression that splits text, or a name: `gpt2`, `gpt4` (also `cl100k_base`),
    `gpt4o` (also `o200k_base`) or `qwen`."""
    special_tokens: dict[Text, NonNegativeInt] | list[Text] = []
    """The special tokens, each with its id. In a plain list, they take the ids after the last
    rank."""
