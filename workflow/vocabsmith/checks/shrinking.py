"""Find a short text that still shows a failure."""

from collections.abc import Callable, Sequence

_MOST_TRIALS = 400


def shortest_failure(failing: Sequence[str], fails: Callable[[str], bool]) -> str:
    """Cut ever smaller stretches out of the shortest failing text, while it keeps failing."""
    text, trials = min(failing, key=len), 0
    stretch = len(text) // 2
    while stretch and trials < _MOST_TRIALS:
        start = 0
        while start < len(text) and trials < _MOST_TRIALS:
            shorter, trials = text[:start] + text[start + stretch :], trials + 1
            if shorter and fails(shorter):
                text = shorter
            else:
                start += stretch
        stretch = min(stretch, len(text)) // 2
    return text
