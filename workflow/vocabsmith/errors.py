"""The one exception that users are meant to see."""

import difflib
import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_KEPT = 600


class VocabsmithError(Exception):
    """Bad input. The message names the file or setting, the cause and the fix."""

    def __init__(self, message: str) -> None:
        """Cut the middle out of a line that quotes a huge value. The place and the fix stay."""
        lines = (
            f"{line[:_KEPT]} … {line[-_KEPT:]}" if len(line) > 3 * _KEPT else line
            for line in message.split("\n")
        )
        super().__init__("\n".join(lines))


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence naming the choice nearest to `wrong`, after a space; empty if none is near."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    nearest = difflib.get_close_matches(wrong.casefold(), by_folded, n=1, cutoff=0.6)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def one_line(message: object) -> str:
    """A library's message, to be quoted in a sentence."""
    return " ".join(str(message).split())


def unreadable(file: object, error: OSError) -> VocabsmithError:
    return VocabsmithError(f"{file} cannot be read: {error.strerror}. Check the path.")


def explain_os_error(error: OSError, folder: os.PathLike[str]) -> str:
    """Put an OSError in plain words. One that names no file is taken to be about `folder`."""
    place = str(error.filename or os.fspath(folder))[:_KEPT]
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"There is no room left to write {place}: {os.strerror(error.errno)}. Free some space "
            "(`vocabsmith clean` empties the unused part of the cache), then run again."
        )
    return (
        f"{place}: {error.strerror or error}. Check the path and its permissions, then run again."
    )


@contextmanager
def about(setting: str) -> Iterator[None]:
    """Say which part of the config an error comes from."""
    try:
        yield
    except VocabsmithError as error:
        if str(error).startswith(("corpora.", "tokenizers.")):
            raise
        raise VocabsmithError(f"{setting}: {error}") from None
