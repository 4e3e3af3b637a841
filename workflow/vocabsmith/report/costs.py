"""What an edit cost the tokenizer on each corpus that it was measured on."""

from dataclasses import dataclass
from functools import cached_property

from vocabsmith.jsonfiles import Json
from vocabsmith.limits import UNREADABLE_FROM

LOSSY_FROM = 0.005
"""A tokenizer that loses more of a text's characters than this owes some compression to that."""
_NEGLIGIBLE = 0.0005
"""A share below this prints as 0.0%."""


def by_corpus(section: Json, own: str | None) -> dict[str, Json]:
    """Return a section's figures by corpus. Those of the entry's `own` are at its top."""
    return ({own: section} if own else {}) | dict(section.get("corpora", {}))


def loses_text(figures: Json) -> bool:
    return bool(figures.get("lost_share", 0) > LOSSY_FROM)


def is_loss_inherited(found: Json) -> bool:
    """Return whether an edit changed the vocabulary, yet loses no more text than its base."""
    base, result = found.get("base") or {}, found.get("result", {})
    if "lost_share" not in base or base.get("size") == result.get("size"):
        return False
    return bool(result["lost_share"] - base["lost_share"] < _NEGLIGIBLE)


@dataclass(frozen=True)
class Costs:
    """The figures of one result and its base on each corpus."""

    metrics: Json

    @cached_property
    def corpora(self) -> dict[str, Json]:
        """The figures of `base` and `result`, by corpus."""
        found = by_corpus(self.metrics, self.metrics.get("corpus"))
        return {name: one for name, one in found.items() if one.get("result", {}).get("tokens")}

    @property
    def worst(self) -> str | None:
        """The corpus with most newly lost text; else the most growth, loss or tokens per byte."""

        def badness(name: str) -> tuple[float, ...]:
            found = self.corpora[name]
            lost, density = found["result"].get("lost_share", 0), found["result"]["bytes_per_token"]
            anew, ratio = (
                lost - (found["base"] or {}).get("lost_share", 0),
                found.get("tokens_ratio", 1),
            )
            return anew * (anew > LOSSY_FROM), ratio, lost * (lost > UNREADABLE_FROM), -density

        return max(self.corpora, key=badness, default=None)

    @property
    def has_only_own_text(self) -> bool:
        return bool(self.corpora) and not self.metrics.get("test_on")

    @property
    def seen(self) -> set[str]:
        """The corpora that had no unseen text, and were measured on training text."""
        samples = self.metrics.get("samples", {})
        return {name for name, sample in samples.items() if not sample["is_held_out"]}

    def in_words(self, corpus: str) -> str:
        found, phrases = self.corpora[corpus], []
        result = found["result"]
        if abs(growth := found.get("tokens_ratio", 1) - 1) >= _NEGLIGIBLE:
            phrases.append(in_tokens(growth))
        phrases.append(f"{result['bytes_per_token']:.3f} bytes per token")
        if loses_text(result):
            was = f" (the base: {found['base']['lost_share']:.1%})" if found["base"] else ""
            phrases.append(f"{result['lost_share']:.1%} of the characters lost{was}")
        return ", ".join(phrases)

    def console_lines(self) -> list[str]:
        """Return a line on the worst corpus, unless only the entry's own was measured, and one on
        each mix with parallel texts."""
        lines = []
        if (worst := self.worst) and set(self.corpora) != {self.metrics["corpus"]}:
            lines.append(f"Text: {on_corpus(worst, self.corpora)}, {self.in_words(worst)}.")
        return lines + [f"Languages: {line}." for line in map(_gap, self._parallel) if line]

    @property
    def _parallel(self) -> list[Json]:
        return [found["result"] for found in self.metrics.get("parallel", {}).values()]


def _gap(languages: Json) -> str:
    costs = {name: found["cost"] for name, found in languages.items() if found["cost"]}
    phrases = [f"{name} is mostly lost" for name in languages if name not in costs]
    if len(costs) > 1:
        least, *_, most = sorted(costs, key=costs.__getitem__)
        gap = f"{costs[most] - 1:.1%} more tokens in {most} than in {least}"
        phrases.insert(0, f"the same content takes {gap}")
    return "; ".join(phrases)


def in_tokens(change: float) -> str:
    return f"{abs(change):.1%} {'more' if change > 0 else 'fewer'} tokens"


def on_corpus(worst: str, corpora: dict[str, Json]) -> str:
    return f"on {worst}" if len(corpora) == 1 else f"worst on {worst}"
