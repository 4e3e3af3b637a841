"""Look for the shortest text on which two tokenizers disagree."""

from collections.abc import Iterable, Mapping

from vocabsmith.checks.check import shortest_failure
from vocabsmith.inspection.diff.candidates import Suspects, last_rounds, rounds
from vocabsmith.inspection.diff.side import Side

_BATCH = 4000
_SHORTENED = 8


class Search:
    """Keeps the best text so far. Given `counterparts`, A's ids to B's, only other splits count."""

    def __init__(self, a: Side, b: Side, counterparts: Mapping[int, int] | None = None) -> None:
        self._a, self._b, self._counterparts = a, b, counterparts
        self.tried: set[str] = set()
        self.best: str | None = None

    def run(self, suspects: Suspects, given: Iterable[str] = ()) -> None:
        self.consider(given)
        for texts in rounds(self._a, self._b, suspects):
            self.consider(texts)
            if self.best is not None and len(self.best) <= 1:
                return
        if self.best is None:
            for texts in last_rounds(self._a, self._b, suspects):
                self.consider(texts)
                if self.best is not None:
                    return

    def consider(self, texts: Iterable[str]) -> None:
        limit = None if self.best is None else len(self.best)
        fresh = {t for t in texts if t not in self.tried and (limit is None or len(t) <= limit)}
        ordered = sorted(fresh, key=_plainness)
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            self.tried.update(batch)
            showing = [text for text, shows in zip(batch, self.shows(batch), strict=True) if shows]
            if showing:
                found = [self._shortened(text) for text in showing[:_SHORTENED]]
                self.best = min(found + ([] if self.best is None else [self.best]), key=_plainness)
                return

    def shows(self, texts: list[str]) -> list[bool]:
        ours, theirs = self._a.encode(texts), self._b.encode(texts)
        if (new := self._counterparts) is not None:
            ours = [ids and [new.get(i, -1) for i in ids] for ids in ours]
        return [one != other for one, other in zip(ours, theirs, strict=True)]

    def _shortened(self, text: str) -> str:
        while len(shorter := shortest_failure([text], lambda t: self.shows([t])[0])) < len(text):
            text = shorter
        return text


def _plainness(text: str) -> tuple[int, bool, bool, bool, str]:
    """Sort texts by length, and then those that are easiest to read and to type first."""
    return len(text), not text.isprintable(), not text.isascii(), not text.isalpha(), text
