"""The one exception that users are meant to see."""

import difflib
from collections.abc import Iterable


class VocabsmithError(Exception):
    """Bad input. The message names the file or setting, the cause and the fix."""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence naming the choice nearest to `wrong`, after a space; empty if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(wrong.casefold(), by_folded, n=1, cutoff=0.6)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
