"""The setting `shortlist`."""

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Section, Size


class Shortlist(Section):
    """Write the result's commonest ids, as a draft vocabulary for speculative decoding."""

    size: Size
    """How many ids. The tokens that end a turn are always among them."""


class ShortlistEntry(Entry):
    shortlist: Shortlist | None = None
    """Write the commonest ids, as a draft vocabulary for speculative decoding. Needs torch."""

    def check_output(self) -> None:
        if self.shortlist and self.corpus is None:
            raise ValueError("shortlist needs counts. Give the entry a corpus.")
