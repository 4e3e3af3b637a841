"""Settings of the work that needs torch."""

from vocabsmith.config.section import Count, Section


class Calibrate(Section):
    """Tune the new rows on the corpus, with the rest of the model frozen."""

    tokens: Count
    """How many tokens of training text to tune on."""


class Evaluate(Section):
    """Measure the model before and after, on held-out text."""
