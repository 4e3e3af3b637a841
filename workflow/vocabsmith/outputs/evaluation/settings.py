"""The setting `evaluate`."""

from typing import Annotated

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Count, Positive, Section, Texts, or_switch


class Evaluate(Section):
    """Measure the model's task before and after, on the corpus and on each `test_on` corpus."""

    excerpts: Count | None = None
    """How many excerpts of each corpus to measure on, of up to 500 characters each. By default 32
    for an encoder-decoder, 64 for a causal model or a reranker, 400 for a classifier, and 200 for
    any other."""
    pairs: Texts = []
    """For an embedder or a reranker: tables of your own with two texts a row. With a score in each
    row, they give Spearman's correlation. Without, the second text answers the first, and they
    give the mean reciprocal rank."""
    max_loss: Positive | None = None
    """Fail the run if the model loses more than this share on any of those corpora or any member
    of a mix, or cannot be measured there. 0.05 allows 5% more bits per byte from a causal model.
    From any other it allows 5% of the answers to change: labels, tags, spans, rankings, masked
    predictions, nearest neighbours or generated words. It also allows the figure of each table of
    `pairs` to fall by 5% of the base's. No limit by default."""


class EvaluationEntry(Entry):
    evaluate: Annotated[Evaluate | None, or_switch(Evaluate)] = None
    """Measure the model before and after: `true`, or settings. Needs `weights` and torch."""

    @property
    def measures_model(self) -> bool:
        return self.evaluate is not None

    def check_output(self) -> None:
        if self.evaluate and not self.needs_model:
            raise ValueError("evaluate works on the model. Add weights: true.")
        if self.evaluate and not (self.corpus or self.test_on or self.evaluate.pairs):
            raise ValueError("evaluate needs text. Give the entry a corpus, test_on or pairs.")
