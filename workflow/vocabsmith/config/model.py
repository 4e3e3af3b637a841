"""Settings of what is done with a result's model: `calibrate` and `evaluate`."""

from typing import Annotated, Literal

from pydantic import Field

from vocabsmith.config.section import Allowance, Count, Positive, Section


class Calibrate(Section):
    """Tune a causal model on the corpus, to win back what the edit cost."""

    tokens: Count
    """How many tokens of training text to tune on. Time grows in step with it."""
    tune: Literal["rows", "model"] = "rows"
    """`rows` changes only the rows of new tokens. `model` may change any weight and adds no
    parameter; it also works after a `subset`."""
    replay: Annotated[Allowance, Field(le=10)] = 0.25
    """How much text the base writes to be tuned on too, as a share of `tokens`. It keeps the model
    from forgetting what the corpus does not show."""


class Evaluate(Section):
    """Measure the model's task before and after, on the corpus and on each `test_on` corpus."""

    excerpts: Count | None = None
    """How many excerpts of each corpus to measure on, of up to 500 characters each. By default 32
    for an encoder-decoder, 64 for a causal model or a reranker, 400 for a classifier, and 200 for
    any other."""
    max_loss: Positive | None = None
    """Fail the run if the model loses more than this share on any of those corpora or any member
    of a mix, or cannot be measured there. 0.05 allows 5% more bits per byte from a causal model.
    From any other it allows 5% of the answers to change: labels, tags, spans, rankings, masked
    predictions, nearest neighbours or generated words. No limit by default."""
