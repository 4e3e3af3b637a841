"""Cells of chat messages to documents, through the base's chat template."""

import json
import re
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from vocabsmith.config.corpus import SHAREGPT_ROLES
from vocabsmith.corpus.columns import listed
from vocabsmith.corpus.documents import Documents
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.corpus.text_cells import CellFault, TextCells, checked_text, is_empty, shown
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer

_OFTEN_ABSENT_ROLES = {"system", "tool"}
_PART_TYPES = re.compile("text|image|audio|video|file|document|thinking|refusal")


class MessageCells(TextCells):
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
        from vocabsmith.tokenizer.chat import template_for

        if not isinstance(value := _parsed(value), list):
            raise CellFault(f"holds {shown(value)} where a JSON list of messages should be")
        if not value:
            return []
        if not is_empty(tools) and "tools" not in template_for(self._config, has_tools=True):
            self._note("its tools were not counted, as the base's chat template shows none.")
            tools = None
        tools = _tools(tools)
        messages = [self._renderable(_message(item), bool(tools)) for item in value]
        try:
            text = self._text(messages, tools)
        except VocabsmithError as error:
            raise CellFault(f"cannot be rendered: {str(error).rstrip('.')}") from None
        return [checked_text(text)] if text else []

    def _text(self, messages: list[Json], tools: list[Json] | None) -> str:
        from vocabsmith.tokenizer.chat import render_chat

        return render_chat(self._config, messages, tools=tools)

    def _renderable(self, message: dict[str, Any], has_tools: bool) -> dict[str, Any]:
        """The message with its parts joined, if the template wants a string."""
        parts = message["content"]
        if not _are_parts(parts) or self._takes_parts(str(message["role"]), has_tools=has_tools):
            return message
        texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
        if len(texts) < len(parts):
            self._note("parts without text were left out, as the base's chat template takes none.")
        return message | {"content": "".join(texts)}


class TurnCells(MessageCells):
    """A chat stays one document, so that its turns are held out together."""

    def __init__(self, base: "Tokenizer", file: CorpusFile) -> None:
        from vocabsmith.tokenizer.turns import Answers

        super().__init__(base, file)
        self._answers, self._file = Answers(base), file
        self._roles: set[str] = set()

    def _text(self, messages: list[Json], tools: list[Json] | None) -> str:
        text = ""
        for count, message in enumerate(messages, start=1):
            self._roles.add(role := str(message["role"]))
            if role not in self._file.settings.turns:
                continue
            turn = said = _plain(message["content"])
            if role == "assistant":
                turn = self._answers.last_of(messages[:count], tools)
                if len(turn) < len(said.strip()):
                    self._note("the base's chat template cuts some answers, which count as cut.")
            closing = self._answers.closing
            is_apart = not (text and turn) or (closing and text.endswith(closing))
            text += turn if is_apart else f"\n{turn}"
        return text

    def name_missing_roles(self) -> None:
        asked = set(self._file.settings.turns)
        if not (self._roles and (missing := asked - self._roles)):
            return
        fault = f"no message has the role {listed(sorted(missing))}, which `turns` names."
        fault += f" The roles are {listed(sorted(self._roles))}."
        if missing == asked and missing - _OFTEN_ABSENT_ROLES:
            raise VocabsmithError(f"{self._file.label}: {fault} Set `turns` to some of those.")
        self._note(fault)


def _plain(content: Any) -> str:
    if _are_parts(content):
        return "".join(part["text"] for part in content if isinstance(part.get("text"), str))
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def _parsed(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value


def _tools(cell: Any) -> list[dict[str, Any]] | None:
    if is_empty(cell := _parsed(cell)):
        return None
    tools = list(map(_parsed, cell if isinstance(cell, list) else [cell]))
    if not all(isinstance(tool, dict) for tool in tools):
        raise CellFault(
            f"has {shown(cell)} as its tools, where a JSON list of objects should be",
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
        role = SHAREGPT_ROLES.get(item["from"], item["from"])
        item = {"role": role} | ({"content": item["value"]} if "value" in item else {})
    if not isinstance(item, dict) or not item.get("role"):
        raise CellFault(f"has a message without a role: {shown(item)}")
    # Arrow gives every message every key, and templates ask whether a key is there.
    message = {key: value for key, value in item.items() if value is not None}
    if "content" not in message and "tool_calls" not in message:
        raise CellFault(f"has a message without content: {shown(item)}")
    return {"content": ""} | message
