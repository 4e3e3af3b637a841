"""Settings of the work that needs torch."""

from vocabsmith.config.section import Count, Positive, Section


class Calibrate(Section):
    """Tune the new rows on the corpus, with the rest of the model frozen."""

    tokens: Count
    """How many tokens of training text to tune on. Time and memory grow in step with it."""


class Evaluate(Section):
    """Measure the model before and after, on held-out text."""

    excerpts: Count = 32
    """How many held-out excerpts to measure on, of up to 500 characters each."""
    max_loss: Positive | None = None
    """Fail the run if the model loses more than this share: 0.05 allows 5% more bits per byte
    from a causal model, or a mean similarity of 0.95 from an encoder. No limit by default."""
