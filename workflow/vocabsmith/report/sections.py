"""How a step or an output brings its part of the report. Every file named here is optional.

`templates/report.html`, `templates/index.html` and `templates/card.md` in a feature's folder are
rendered with the values of the page of that name, for every result. So each starts with a test such
as `{% if metrics.KEY %}`. What the template writes becomes a section of the page. A macro in
it fills the place where the page calls `from_features` with that macro's name.

`report.py` in a feature's folder holds a subclass of `FeatureReport`, for all that is not a page.
Its templates reach that object as `reports.NAME`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from importlib.util import find_spec
from typing import TYPE_CHECKING

from vocabsmith import features
from vocabsmith.jsonfiles import Json

if TYPE_CHECKING:
    from vocabsmith.counting.word_files import WordCounts
    from vocabsmith.tokenizer.tokenizer import Tokenizer

FEATURES = (
    *(f"steps.{name}" for name in features.STEPS),
    *(f"outputs.{name}" for name in features.OUTPUTS),
)
REPORT_CODE = (
    "report.templates",
    *(f"{feature}.{part}" for feature in FEATURES for part in ("report", "templates")),
    *(f"steps.{name}.settings" for name in features.STEPS),
    *(f"outputs.export.{name}.runtime" for name in features.RUNTIMES),
)
"""What a job that writes a page uses without importing it. Its key has to cover these."""


@dataclass(frozen=True)
class FinishedResult:
    """A result whose other jobs have all run."""

    tokenizer: "Tokenizer"
    ancestor: "Tokenizer | None"
    """The tokenizer that it has its pipeline from."""
    words: "WordCounts | None"
    is_closed: bool
    """Whether its vocabulary is a hand-written list, which is meant to leave other text unknown."""


@dataclass(frozen=True)
class FeatureReport:
    """What one feature says of one result. It is asked even if the result does not use it."""

    metrics: Json
    """All the metrics of report.json."""

    def late_metrics(self, result: FinishedResult) -> Json:
        """Return metrics to add to report.json, which are too quick to deserve a job."""
        return {}

    def model_facts(self) -> Json:
        """Return what it knows of the published model. This overrules earlier features."""
        return {}

    def console_lines(self, model: Json) -> Iterable[str]:
        """Return the lines to print below the result's own. `model` has every `model_facts`."""
        return ()

    def columns(self, corpus: str, model: Json) -> Json:
        """Return its cells in one row of summary.csv. Every row needs the same keys."""
        return {}

    def sweep_measures(self) -> dict[str, dict[str, Json]]:
        """Return the shares to draw against a sweep's sizes, by label and then by corpus.

        Each has a `value`, and the `low` and `high` ends of its 95% interval.
        """
        return {}

    def loading_code(self, folder: str, code: str) -> str:
        """Return the Python that loads the result in `folder`, given that of earlier features."""
        return code


class FeatureReports:
    """Every feature's report on one result."""

    def __init__(self, metrics: Json) -> None:
        self._reports = {name: kind(metrics) for name, kind in _report_classes().items()}

    def __getitem__(self, name: str) -> FeatureReport:
        return self._reports[name]

    def __iter__(self) -> Iterator[FeatureReport]:
        return iter(self._reports.values())

    @cached_property
    def model_facts(self) -> Json:
        """What is known of the published model; empty if there is none."""
        return {key: value for one in self for key, value in one.model_facts().items()}

    def console_lines(self) -> list[str]:
        return [line for one in self for line in one.console_lines(self.model_facts)]

    def columns(self, corpus: str) -> Json:
        cells = (one.columns(corpus, self.model_facts) for one in self)
        return {key: value for some in cells for key, value in some.items()}

    def sweep_measures(self) -> dict[str, dict[str, Json]]:
        return {label: found for one in self for label, found in one.sweep_measures().items()}

    def loading_code(self, folder: str, code: str) -> str:
        return reduce(lambda before, one: one.loading_code(folder, before), self, code)


@cache
def _report_classes() -> dict[str, type[FeatureReport]]:
    return {
        feature.partition(".")[2]: features.subclass_in(f"{feature}.report", FeatureReport)
        for feature in FEATURES
        if find_spec(f"vocabsmith.{feature}.report")
    }
