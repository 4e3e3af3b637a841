"""Settings of the `extend` step."""

from vocabsmith.config.section import Section, Sweep, Texts


class Extend(Section):
    """Add tokens. Old ids stay."""

    add: Sweep | None = None
    """Continue the base's training on the corpus for exactly this many tokens. A list is a
    sweep."""
    words: Texts = []
    """Words to add as real model tokens, with and without a leading space."""
