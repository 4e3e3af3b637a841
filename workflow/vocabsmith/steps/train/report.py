"""What superwords gain, on the console."""

from collections.abc import Iterator

from vocabsmith.jsonfiles import Json
from vocabsmith.report.costs import in_tokens
from vocabsmith.report.sections import FeatureReport


class TrainReport(FeatureReport):
    @property
    def superword_change(self) -> float:
        """The change in the number of tokens, against the same size without superwords."""
        found = self.metrics["superwords"]
        return float(found["tokens"] / max(found["tokens_without"], 1) - 1)

    def console_lines(self, model: Json) -> Iterator[str]:
        if self.metrics.get("superwords"):
            yield f"Superwords: {in_tokens(self.superword_change)} after train than without them."
