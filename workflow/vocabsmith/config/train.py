"""Settings of the `train` step."""

from typing import Literal

from vocabsmith.config.section import Section, Sweep


class Train(Section):
    """Learn a new vocabulary from the corpus."""

    algorithm: Literal["bpe", "wordpiece", "unigram", "wordlevel"] | None = None
    """Default: the base's algorithm, or else `bpe`."""
    size: Sweep
    """How many tokens, special ones included. A list is a sweep."""
