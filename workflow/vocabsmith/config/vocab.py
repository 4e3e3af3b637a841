"""Settings of the `vocab` step."""

from typing import Literal

from vocabsmith.config.section import Section, Text


class Vocab(Section):
    """Make a tokenizer from a hand-written list."""

    file: Text
    """One token per line, a JSON list or token-to-id object, or a CSV or TSV column."""
    split: Literal["whitespace", "longest", "characters", "wordpiece", "kmer", "regex"] = (
        "whitespace"
    )
    """How text is cut into entries."""
