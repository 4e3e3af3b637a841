"""Cells of plain text to documents. The readers of other contents build on this one."""

import reprlib
from contextlib import suppress
from typing import Any

from vocabsmith.corpus.columns import listed
from vocabsmith.corpus.documents import Documents
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.control_tokens import ControlTokens
from vocabsmith.tokenizer.tokenizer import Tokenizer


class CellFault(Exception):
    """A cell is malformed. The arguments say what is wrong and, optionally, how to fix it."""


class RowStop(Exception):
    """A row stops the run even under `skip_malformed`. The message gives the cause and the fix."""


class TextReader:
    """Turns cells of text into documents. With a base, it quotes the control tokens in them."""

    def __init__(self, base: Tokenizer | None, file: CorpusFile) -> None:
        means_tokens = file.settings.control_tokens == "tokens"
        self._controls = ControlTokens(() if base is None or means_tokens else base.added)
        self._file = file

    def read(self, cells: Cells) -> Documents:
        if not self._controls.names and set(map(type, cells.values)) <= {str, type(None)}:
            with suppress(UnicodeEncodeError):
                return Documents.of(list(filter(None, cells.values)))
        return Documents.of(list(map(self._controls.quote, self._one_by_one(cells))))

    def _one_by_one(self, cells: Cells) -> list[Any]:
        found = []
        for row, (number, value) in enumerate(zip(cells.numbers, cells.values, strict=True)):
            if is_empty(value):
                continue
            try:
                found += self._documents_in(value, cells.beside[row] if cells.beside else {})
            except CellFault as fault:
                cells.file.malformed(number, *fault.args)
            except RowStop as stop:
                raise VocabsmithError(f"{cells.file.place(number)} {stop}.") from None
        return found

    def _documents_in(self, value: Any, beside: Json) -> list[Any]:
        texts = value if isinstance(value, list) else [value]
        return [checked_text(text) for text in texts if text is not None and text != ""]


def is_empty(value: Any) -> bool:
    # pandas writes a missing value as NaN.
    return value is None or value != value or value in ("", [])


def checked_text(text: Any) -> str:
    """Return a cell's text, or raise CellFault if it is not valid text."""
    if isinstance(text, dict):
        raise CellFault(
            f"holds an object with the keys {listed(text)} where text should be",
            "Set `column` to a path such as outer.inner",
        )
    if not isinstance(text, str):
        raise CellFault(f"holds {reprlib.repr(text)} where text should be", "Check `column`")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        before = text[max(0, error.start - 20) : error.start]
        raise CellFault(
            f"has an invalid byte or half a surrogate pair after {before!r}",
            "Correct it, name the file's `encoding`",
        ) from None
    return text
