"""What an edit cost on each corpus that it was measured on, and where it cost most."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.evaluation.checks import loss_in_words

LOSSY_FROM = 0.005
"""A tokenizer that loses more of a text's characters than this owes some compression to that."""
UNREADABLE_FROM = 0.25
"""With this much lost, its compression says nothing, and the corpus is its worst."""
_NEGLIGIBLE = 0.0005
"""A share below this prints as 0.0%."""
MEASURES = {
    "language modelling": "Change in bits per byte",
    "classification": "Changed answers",
    "tagging": "Changed tags",
    "embedding": "Nearest neighbours lost",
    "masked prediction": "Changed masked predictions",
    "question answering": "Changed answer spans",
    "ranking": "Swapped pairs in rankings",
    "generation": "Changed generated words",
}
"""By task: what its `loss` is."""


def by_corpus(section: Json, own: str | None) -> dict[str, Json]:
    """A section of the metrics has the entry's own corpus at its top, and the others below."""
    return ({own: section} if own else {}) | dict(section.get("corpora", {}))


def loses_text(figures: Json) -> bool:
    return bool(figures.get("lost_share", 0) > LOSSY_FROM)


def is_loss_inherited(found: Json) -> bool:
    """Whether an edit changed the vocabulary, yet loses no more text than its base did."""
    base, result = found.get("base") or {}, found.get("result", {})
    if "lost_share" not in base or base.get("size") == result.get("size"):
        return False
    return bool(result["lost_share"] - base["lost_share"] < _NEGLIGIBLE)


@dataclass(frozen=True)
class Costs:
    metrics: Json

    @cached_property
    def tokenizer(self) -> dict[str, Json]:
        """By corpus: the figures of `base` and `result`."""
        found = by_corpus(self.metrics, self.metrics.get("corpus"))
        return {name: one for name, one in found.items() if one.get("result", {}).get("tokens")}

    @cached_property
    def model(self) -> dict[str, Json]:
        found = by_corpus(self.metrics.get("evaluation", {}), self.metrics.get("corpus"))
        return {name: one for name, one in found.items() if "loss" in one}

    @property
    def task(self) -> str:
        return str(self.metrics.get("evaluation", {}).get("task", ""))

    @property
    def worst_for_tokenizer(self) -> str | None:
        """Where most text was lost anew. Else where it grew most, is unreadable, or is longest."""

        def badness(name: str) -> tuple[float, ...]:
            found = self.tokenizer[name]
            lost, density = found["result"].get("lost_share", 0), found["result"]["bytes_per_token"]
            anew, ratio = (
                lost - (found["base"] or {}).get("lost_share", 0),
                found.get("tokens_ratio", 1),
            )
            return anew * (anew > LOSSY_FROM), ratio, lost * (lost > UNREADABLE_FROM), -density

        return max(self.tokenizer, key=badness, default=None)

    @property
    def worst_for_model(self) -> str | None:
        return max(self.model, key=lambda name: self.model[name]["loss"]["value"], default=None)

    @property
    def megabytes(self) -> tuple[float, float] | None:
        """Of the model's files, before and after."""
        sizes = self.metrics.get("calibration", {}).get("file_bytes")
        sizes = sizes or self.metrics.get("weights", {}).get("file_bytes")
        return (sizes["base"] / 1e6, sizes["result"] / 1e6) if sizes else None

    @property
    def superword_change(self) -> float | None:
        """In the number of tokens, against the same size without them."""
        found = self.metrics.get("superwords")
        return found["tokens"] / max(found["tokens_without"], 1) - 1 if found else None

    @property
    def has_only_own_text(self) -> bool:
        return bool(self.tokenizer) and not self.metrics.get("test_on")

    @property
    def seen(self) -> set[str]:
        """The corpora that had no unseen text, and were measured on training text."""
        samples = self.metrics.get("samples", {})
        return {name for name, sample in samples.items() if not sample["is_held_out"]}

    def of_tokenizer(self, corpus: str) -> str:
        found, phrases = self.tokenizer[corpus], []
        result = found["result"]
        if abs(growth := found.get("tokens_ratio", 1) - 1) >= _NEGLIGIBLE:
            phrases.append(_in_tokens(growth))
        phrases.append(f"{result['bytes_per_token']:.3f} bytes per token")
        if loses_text(result):
            was = f" (the base: {found['base']['lost_share']:.1%})" if found["base"] else ""
            phrases.append(f"{result['lost_share']:.1%} of the characters lost{was}")
        return ", ".join(phrases)

    def of_model(self, corpus: str) -> str:
        return loss_in_words(self.model[corpus])

    def lines(self) -> Iterator[str]:
        """For the console, below the figures on the entry's own corpus."""
        if (worst := self.worst_for_tokenizer) and set(self.tokenizer) != {self.metrics["corpus"]}:
            yield f"Text: {_at(worst, self.tokenizer)}, {self.of_tokenizer(worst)}."
        if (change := self.superword_change) is not None:
            yield f"Superwords: {_in_tokens(change)} after train than without them."
        if self.megabytes:
            size = "Model: {:,.1f} → {:,.1f} MB".format(*self.megabytes)
            worst = self.worst_for_model
            yield (
                f"{size}; {_at(worst, self.model)}, {self.of_model(worst)}."
                if worst
                else f"{size}."
            )


def _in_tokens(change: float) -> str:
    return f"{abs(change):.1%} {'more' if change > 0 else 'fewer'} tokens"


def _at(worst: str, corpora: dict[str, Json]) -> str:
    return f"on {worst}" if len(corpora) == 1 else f"worst on {worst}"
