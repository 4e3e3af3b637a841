"""Cells of chat messages to documents, through the base's chat template."""

import json
import reprlib
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from typing import Any

from vocabsmith.config.corpus import SHAREGPT_ROLES, usual_spelling
from vocabsmith.corpus.chat_parts import Chat, are_parts, omitted_parts
from vocabsmith.corpus.columns import listed
from vocabsmith.corpus.documents import Documents
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.corpus.text_cells import CellFault, RowStop, TextReader, checked_text, is_empty
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.chat import chat_templates, render_chat, takes_parts
from vocabsmith.tokenizer.control_tokens import QUOTE
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turn_marks import MARK, InexactTurn, TurnMarker
from vocabsmith.tokenizer.turns import Answers

_OFTEN_ABSENT_ROLES = {"system", "tool"}


class ChatReader(TextReader):
    """Renders chats, and stops if the template leaves out a part that it may not."""

    _needed_roles: set[str] | None = None
    """The roles whose messages have to reach the text, unless all of a chat has to."""
    _has_idle_chats = False

    def __init__(self, base: Tokenizer, file: CorpusFile) -> None:
        if not chat_templates(base.config):
            raise VocabsmithError(
                f"{file.label} holds chat messages, but the base has no chat template to render "
                "them with. Use a base that has one, or set `column` to one of plain text."
            )
        super().__init__(base, file)
        self._config = base.config
        self._marker = TurnMarker(base, roles) if (roles := file.log.marked_roles) else None
        self._takes_parts = cache(partial(takes_parts, base.config))

    def read(self, cells: Cells) -> Documents:
        return Documents.of(self._one_by_one(cells))

    def _documents_in(self, value: Any, beside: Json) -> list[Any]:
        if not isinstance(value := _parsed(value), list):
            raise CellFault(f"holds {reprlib.repr(value)} where a JSON list of messages should be")
        if not value:
            return []
        try:
            chat, text = self._rendered(_chat(value, beside))
            omitted = omitted_parts(chat, text, self._text, self._needed_roles)
        except VocabsmithError as error:
            raise CellFault(f"cannot be rendered: {str(error).rstrip('.')}") from None
        if unasked := omitted - set(self._file.settings.may_omit):
            wanted = ", ".join(
                name[:60] for name in sorted({*omitted, *self._file.settings.may_omit})
            )
            raise RowStop(
                f"has {listed(sorted(unasked))}, of which the chat template leaves some out. Use "
                "a template that writes it (the step `special` sets one), or accept the loss with "
                f"`may_omit: [{wanted[:600]}]`"
            )
        for part in sorted(omitted):
            self._file.log.omitted[part] = self._file.log.omitted.get(part, 0) + 1
        return [self._marked(chat, checked_text(text))] if text else []

    def _marked(self, chat: Chat, text: str) -> str:
        def render(messages: list[Json], *, prompt: bool = False) -> str:
            return self._text(replace(chat, messages=messages, has_prompt=prompt))

        if not self._marker:
            return text
        try:
            text = self._marker.marked(chat.messages, text, render)
        except InexactTurn as turn:
            raise RowStop(
                f"has {turn}, which the chat template does not set apart from the others, so no "
                "loss mask could be exact. Use a template that writes one message after another "
                "(the step `special` sets one), or remove `loss`"
            ) from None
        if MARK not in text and not self._has_idle_chats:
            self._has_idle_chats = True
            self._file.note("some chats have no turn that `loss` names, so they teach nothing.")
        return text

    def _rendered(self, chat: Chat) -> tuple[Chat, str]:
        """Render a chat, and return it in the form that its template took, with its text.

        Arguments that are stored as JSON text become objects, unless the template writes that text
        as it stands.
        """
        parsed = replace(chat, messages=list(map(_with_parsed_arguments, chat.messages)))
        if parsed != chat:
            with suppress(VocabsmithError):
                text = self._text(quoted := self._quoted(chat))
                calls = (call for message in quoted.messages for call in _calls(message))
                stored = [one for call in calls if isinstance(one := call.get("arguments"), str)]
                if all(one in text and json.dumps(one) not in text for one in stored):
                    return quoted, text
        return (quoted := self._quoted(parsed)), self._text(quoted)

    def _quoted(self, chat: Chat) -> Chat:
        return Chat(*self._controls.quote_within([chat.messages, chat.tools, chat.documents]))

    def _text(self, chat: Chat) -> str:
        messages = [self._renderable(message, bool(chat.tools)) for message in chat.messages]
        # `tojson` and Python's own spelling of an object may escape it.
        return self._render(replace(chat, messages=messages)).replace(ascii(QUOTE)[1:-1], QUOTE)

    def _render(self, chat: Chat) -> str:
        beside = {"tools": chat.tools, "documents": chat.documents}
        return render_chat(self._config, chat.messages, prompt=chat.has_prompt, **beside)

    def _renderable(self, message: Json, has_tools: bool) -> Json:
        """The message with its parts joined, if the template wants a string."""
        parts = message["content"]
        if not are_parts(parts) or self._takes_parts(str(message["role"]), has_tools=has_tools):
            return message
        return message | {"content": self._controls.quote(_plain(parts))}


class TurnReader(ChatReader):
    """Keeps only the chosen turns. A chat stays one document, so they are held out together."""

    def __init__(self, base: Tokenizer, file: CorpusFile) -> None:
        super().__init__(base, file)
        self._answers = Answers(base)
        self._needed_roles = {"assistant"} & set(file.settings.turns)
        self._roles: set[str] = set()

    def _render(self, chat: Chat) -> str:
        text = ""
        for count, message in enumerate(chat.messages, start=1):
            self._roles.add(role := str(message["role"]))
            if role not in self._file.settings.turns:
                continue
            turn = _plain(message["content"])
            if role == "assistant":
                turn = self._answers.last_of(chat.messages[:count], chat.tools)
            closing = self._answers.closing
            is_apart = not (text and turn) or (closing and text.endswith(closing))
            text += turn if is_apart else f"\n{turn}"
        return text

    def name_missing_roles(self) -> None:
        """Stop, or leave a note, if no message had a role that `turns` names."""
        asked = set(self._file.settings.turns)
        if not (self._roles and (missing := asked - self._roles)):
            return
        fault = f"no message has the role {listed(sorted(missing))}, which `turns` names."
        fault += f" The roles are {listed(sorted(self._roles))}."
        if missing == asked and missing - _OFTEN_ABSENT_ROLES:
            raise VocabsmithError(f"{self._file.label}: {fault} Set `turns` to some of those.")
        self._file.note(fault)


def _plain(content: Any) -> str:
    if are_parts(content):
        return "".join(part["text"] for part in content if isinstance(part.get("text"), str))
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def _parsed(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value


def _chat(items: list[Any], beside: Json) -> Chat:
    messages, system = list(map(_message, items)), beside.get("system")
    # Some datasets have the system's text in both places.
    if isinstance(system, str) and system.strip() not in _plain(messages[0]["content"]):
        messages.insert(0, {"role": "system", "content": system})
    documents = [
        one if isinstance(one, dict) else {"text": str(one)}
        for one in _items(beside.get("documents"))
    ]
    tools = list(map(_parsed, _items(beside.get("tools"))))
    if not all(isinstance(tool, dict) for tool in tools):
        shown = reprlib.repr(beside["tools"])
        raise CellFault(
            f"has {shown} as its tools, where a JSON list of objects should be",
            "Correct or rename the column `tools`",
        )
    return Chat(messages, tools or None, documents or None)


def _items(cell: Any) -> list[Any]:
    if is_empty(cell := _parsed(cell)):
        return []
    return cell if isinstance(cell, list) else [cell]


def _message(item: Any) -> Json:
    if isinstance(item, dict) and "role" not in item and isinstance(item.get("from"), str):
        names = {"from": "role", "value": "content"}
        item = {names.get(key, key): value for key, value in item.items()}
        item["role"] = SHAREGPT_ROLES.get(usual_spelling(item["role"]), item["role"])
    if not isinstance(item, dict) or not item.get("role"):
        raise CellFault(f"has a message without a role: {reprlib.repr(item)}")
    # Arrow gives every message every key, and templates ask whether a key is there.
    message = {key: value for key, value in item.items() if value is not None}
    if not message.keys() & {"content", "tool_calls", "function_call"}:
        raise CellFault(f"has a message without content: {reprlib.repr(item)}")
    if isinstance(calls := _parsed(message.get("tool_calls")), list):
        message["tool_calls"] = calls
    return {"content": ""} | message | {"role": usual_spelling(str(message["role"]))}


def _calls(message: Json) -> list[Json]:
    """The objects in a message that have a tool's name and arguments."""
    listed_calls = message.get("tool_calls")
    calls = [
        *(listed_calls if isinstance(listed_calls, list) else ()),
        message.get("function_call"),
    ]
    inner = (call.get("function", call) for call in calls if isinstance(call, dict))
    return [call for call in inner if isinstance(call, dict)]


def _with_parsed_arguments(message: Json) -> Json:
    message = deepcopy(message) if _calls(message) else message
    for call in _calls(message):
        if isinstance(stored := call.get("arguments"), str):
            parsed = _parsed(stored.strip() or "{}")
            call["arguments"] = parsed if isinstance(parsed, dict | list) else stored
    return message
