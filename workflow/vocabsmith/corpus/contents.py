"""Cells of text, chat messages or token ids to documents."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from vocabsmith import limits
from vocabsmith.config.corpus import Content
from vocabsmith.corpus.columns import content_of, listed
from vocabsmith.corpus.documents import Documents
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer

_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}


class _Fault(Exception):
    """What is wrong with a cell and, optionally, how to put it right."""


def documents_of(batches: Iterable[Cells], base: "Tokenizer | None") -> Iterator[Documents]:
    """The first cell that is not empty decides what all of them must hold."""
    reader = _TextCells()
    content = None
    for cells in batches:
        if content is None and (content := content_of(cells.values, cells.file)):
            reader = _reader_for(content, base, cells.file)
        documents = reader.read(cells)
        if len(documents):
            if documents.texts.nbytes > limits.MAX_DOCUMENT_BYTES:
                _check_sizes(documents, cells)
            yield documents


def _check_sizes(documents: Documents, cells: Cells) -> None:
    if any(text.as_buffer().size > limits.MAX_DOCUMENT_BYTES for text in documents.texts):
        longest = max(range(len(cells.values)), key=lambda row: len(str(cells.values[row])))
        raise limits.too_long(cells.file.place(cells.numbers[longest]))


def _reader_for(content: Content, base: "Tokenizer | None", file: CorpusFile) -> "_TextCells":
    if content == "text":
        return _TextCells()
    if base is None:
        raise VocabsmithError(
            f"{file.label} holds {content}, which only a base tokenizer can turn into text. "
            f"Set `content: {content}` on the corpus and use it with a `base`, "
            "or set `column` to one of plain text."
        )
    return _MessageCells(base, file) if content == "messages" else _IdCells(base)


class _TextCells:
    def read(self, cells: Cells) -> Documents:
        if set(map(type, cells.values)) <= {str, type(None)}:
            with suppress(UnicodeEncodeError):
                return Documents.of(list(filter(None, cells.values)))
        return Documents.of(self._one_by_one(cells))

    def _one_by_one(self, cells: Cells) -> list[Any]:
        found = []
        for number, value in zip(cells.numbers, cells.values, strict=True):
            # pandas writes a missing value as NaN.
            if value is None or value != value or value in ("", []):
                continue
            try:
                found += self._documents_in(value)
            except _Fault as fault:
                cells.file.malformed(number, *fault.args)
        return found

    def _documents_in(self, value: Any) -> list[Any]:
        texts = value if isinstance(value, list) else [value]
        return [_checked(text) for text in texts if text is not None and text != ""]


def _checked(text: Any) -> str:
    if isinstance(text, dict):
        raise _Fault(
            f"holds an object with the keys {listed(text)} where text should be",
            "Set `column` to a path such as outer.inner",
        )
    if not isinstance(text, str):
        raise _Fault(f"holds {_shown(text)} where text should be", "Check `column`")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        before = text[max(0, error.start - 20) : error.start]
        raise _Fault(
            f"has an invalid byte or half a surrogate pair after {before!r}",
            "Correct it, name the file's `encoding`",
        ) from None
    return text


def _shown(value: Any) -> str:
    import reprlib

    return reprlib.repr(value)


class _MessageCells(_TextCells):
    def __init__(self, base: "Tokenizer", file: CorpusFile) -> None:
        from vocabsmith.tokenizer.chat import chat_templates

        if not chat_templates(base.config):
            raise VocabsmithError(
                f"{file.label} holds chat messages, but the base has no chat template to render "
                "them with. Use a base that has one, or set `column` to one of plain text."
            )
        self._config = base.config

    def read(self, cells: Cells) -> Documents:
        return Documents.of(self._one_by_one(cells))

    def _documents_in(self, value: Any) -> list[Any]:
        from vocabsmith.tokenizer.chat import render_chat

        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = json.loads(value, strict=False)
        if not isinstance(value, list):
            raise _Fault(f"holds {_shown(value)} where a JSON list of messages should be")
        if not value:
            return []
        try:
            text = render_chat(self._config, [_message(item) for item in value])
        except VocabsmithError as error:
            raise _Fault(f"cannot be rendered: {str(error).rstrip('.')}") from None
        return [_checked(text)] if text else []


def _message(item: Any) -> dict[str, Any]:
    if isinstance(item, dict) and "role" not in item and isinstance(item.get("from"), str):
        role = _SHAREGPT_ROLES.get(item["from"], item["from"])
        item = {"role": role} | ({"content": item["value"]} if "value" in item else {})
    if not isinstance(item, dict) or not item.get("role"):
        raise _Fault(f"has a message without a role: {_shown(item)}")
    # Arrow gives every message every key, and templates ask whether a key is there.
    message = {key: value for key, value in item.items() if value is not None}
    if "content" not in message and "tool_calls" not in message:
        raise _Fault(f"has a message without content: {_shown(item)}")
    return {"content": ""} | message


class _IdCells(_TextCells):
    def __init__(self, base: "Tokenizer") -> None:
        from vocabsmith.tokenizer.encoder import Encoder

        self._encoder = Encoder.of(base)
        self._size = len(base)

    def read(self, cells: Cells) -> Documents:
        rows = self._one_by_one(cells)
        return Documents.of(self._encoder.decode(rows), rows)

    def _documents_in(self, value: Any) -> list[Any]:
        if isinstance(value, str):
            parts = value.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
            if all(re.fullmatch(r"-?[0-9]{1,18}", part) for part in parts):
                value = list(map(int, parts))
        if not isinstance(value, list) or not set(map(type, value)) <= {int}:
            raise _Fault(f"holds {_shown(value)} where a list of token ids should be")
        if value and (min(value) < 0 or max(value) >= self._size):
            stray = next(token_id for token_id in value if not 0 <= token_id < self._size)
            raise _Fault(
                f"has the id {stray}, but the base's ids run from 0 to {self._size - 1}",
                "Use the base that made these ids",
            )
        return [value] if value else []
