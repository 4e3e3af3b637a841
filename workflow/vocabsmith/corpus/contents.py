"""Cells of text, chat messages or token ids to documents."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from vocabsmith import limits
from vocabsmith.config.corpus import Content
from vocabsmith.corpus.columns import content_of, listed
from vocabsmith.corpus.documents import Documents, id_sample
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer

_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}
_PART_TYPES = re.compile("text|image|audio|video|file|document|thinking|refusal")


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
        for row, (number, value) in enumerate(zip(cells.numbers, cells.values, strict=True)):
            if _is_empty(value):
                continue
            try:
                found += self._documents_in(value, cells.tools[row] if cells.tools else None)
            except _Fault as fault:
                cells.file.malformed(number, *fault.args)
        return found

    def _documents_in(self, value: Any, tools: Any) -> list[Any]:
        texts = value if isinstance(value, list) else [value]
        return [_checked(text) for text in texts if text is not None and text != ""]


def _is_empty(value: Any) -> bool:
    # pandas writes a missing value as NaN.
    return value is None or value != value or value in ("", [])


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
        from vocabsmith.tokenizer.chat import chat_templates, takes_parts

        if not chat_templates(base.config):
            raise VocabsmithError(
                f"{file.label} holds chat messages, but the base has no chat template to render "
                "them with. Use a base that has one, or set `column` to one of plain text."
            )
        self._config = base.config
        self._takes_parts = cache(partial(takes_parts, base.config))
        self._note = cache(file.note)

    def read(self, cells: Cells) -> Documents:
        return Documents.of(self._one_by_one(cells))

    def _documents_in(self, value: Any, tools: Any) -> list[Any]:
        from vocabsmith.tokenizer.chat import render_chat, template_for

        if not isinstance(value := _parsed(value), list):
            raise _Fault(f"holds {_shown(value)} where a JSON list of messages should be")
        if not value:
            return []
        if not _is_empty(tools) and "tools" not in template_for(self._config, has_tools=True):
            self._note("its tools were not counted, as the base's chat template shows none.")
            tools = None
        tools = _tools(tools)
        messages = [self._renderable(_message(item), bool(tools)) for item in value]
        try:
            text = render_chat(self._config, messages, tools=tools)
        except VocabsmithError as error:
            raise _Fault(f"cannot be rendered: {str(error).rstrip('.')}") from None
        return [_checked(text)] if text else []

    def _renderable(self, message: dict[str, Any], has_tools: bool) -> dict[str, Any]:
        """The message with its parts joined, if the template wants a string."""
        parts = message["content"]
        if not _are_parts(parts) or self._takes_parts(str(message["role"]), has_tools=has_tools):
            return message
        texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
        if len(texts) < len(parts):
            self._note("parts without text were left out, as the base's chat template takes none.")
        return message | {"content": "".join(texts)}


def _parsed(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value


def _tools(cell: Any) -> list[dict[str, Any]] | None:
    if _is_empty(cell := _parsed(cell)):
        return None
    tools = list(map(_parsed, cell if isinstance(cell, list) else [cell]))
    if not all(isinstance(tool, dict) for tool in tools):
        raise _Fault(
            f"has {_shown(cell)} as its tools, where a JSON list of objects should be",
            "Correct or rename the column `tools`",
        )
    return tools


def _are_parts(content: Any) -> bool:
    """A tool's answer can be a list too, but not of these."""
    return isinstance(content, list) and all(
        isinstance(part, dict) and _PART_TYPES.search(str(part.get("type"))) for part in content
    )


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
        rows, log = self._one_by_one(cells), cells.file.log
        if not log.id_rows:
            log.id_rows = id_sample(rows)
        return Documents.of(self._encoder.decode(rows), rows)

    def _documents_in(self, value: Any, tools: Any) -> list[Any]:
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
