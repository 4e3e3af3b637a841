"""Find the parts of a chat that its template leaves out.

A template may trim, escape and rearrange what it is given, and a tool's name or a city can stand
in several places. So the chat is rendered once more, with a label at both ends of each thing that
it says, and the labels are looked for.
"""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from typing import Any

from vocabsmith.jsonfiles import Json

_PART_TYPES = re.compile("text|image|audio|video|file|document|thinking|reasoning|refusal|tool_")
_SAYING = re.compile("content|reason|think|thought|analysis|refusal|tool|function")
_BOOKKEEPING = re.compile(r"(.*_)?(ids?|type|index|signature|status)|finish_reason|stop_reason")
_TEXT_KEYS = ("text", "thinking", "reasoning", "refusal", "content", "name", "input")
# Templates take the text apart at these, and write them anew.
_TAG = re.compile(r"(</?[^\s<>]{1,40}>|\[/?[A-Z_]{2,40}\])")
_LABEL = re.compile(r"zqxj(\d+)([ab])")
_PROSE_WORDS = 5


@dataclass(frozen=True)
class Chat:
    messages: list[Json]
    tools: list[Json] | None = None
    documents: list[Json] | None = None
    has_prompt: bool = False
    """Whether it ends by opening the assistant's turn."""


def are_parts(content: Any) -> bool:
    """Whether a message's content is a list of typed parts. A tool's answer can be another list."""
    return isinstance(content, list) and all(
        isinstance(part, dict) and _PART_TYPES.search(str(part.get("type"))) for part in content
    )


def omitted_parts(
    chat: Chat, text: str, render: Callable[[Chat], str], roles: Container[str] | None = None
) -> set[str]:
    """Name the parts, such as `assistant.tool_calls`, that `render` left out of a chat's `text`.

    With `roles`, only their messages have to be there.
    """
    if roles is None and _is_all_there(chat, text):
        return set()
    labels = _Labels()
    messages = [
        labels.message(message) if roles is None or message["role"] in roles else message
        for message in chat.messages
    ]
    labelled = replace(chat, messages=messages)
    if roles is None:
        tools = chat.tools and list(map(labels.tool, chat.tools))
        labelled = Chat(messages, tools, labels.within(chat.documents, "documents"))
    omitted = labels.missing_from(render(labelled))
    for role, kind in labels.media:
        others = [_without(one, kind) if one["role"] == role else one for one in chat.messages]
        if render(replace(chat, messages=others)) == text:
            omitted.add(f"{role}.{kind}")
    return omitted


def _is_all_there(chat: Chat, text: str) -> bool:
    """Whether a chat has nothing but plain messages, which stand in the text once, in their order.
    A short one, such as the answer `a`, may also be part of another or of the template."""
    position = 0
    for message in chat.messages:
        if len(message) > 2 or not isinstance(message["content"], str):
            return False
        if (position := text.find(said := message["content"].strip(), position)) < 0:
            return False
        if text.count(said) > 1:
            return False
        position += len(said)
    return not (chat.tools or chat.documents)


def _without(message: Json, kind: str) -> Json:
    if not are_parts(parts := message["content"]):
        return message
    return message | {"content": [part for part in parts if part["type"] != kind]}


def _length(text: str) -> int:
    return len("".join(text.split()))


@dataclass
class _Labels:
    """Puts labels around what a chat says, and looks for them in the rendered text."""

    said: list[tuple[str, int]] = field(default_factory=list)
    """By label: the part that it is in, and how many characters stand between its two ends."""
    media: set[tuple[str, str]] = field(default_factory=set)
    """The role and the type of each part without text."""

    def missing_from(self, text: str) -> set[str]:
        starts, spans = {}, {}
        for found in _LABEL.finditer(text):
            if found[2] == "a":
                starts[found[1]] = found.end()
            elif found[1] in starts:
                spans[int(found[1])] = _length(text[starts[found[1]] : found.start()])
        return {part for n, (part, size) in enumerate(self.said) if spans.get(n, -1) < size}

    def message(self, message: Json) -> Json:
        role, labelled = str(message["role"]), dict(message)
        for key, value in message.items():
            part = f"{role}.{key}"
            if key == "content" and are_parts(value):
                labelled[key] = [self._part(one, role) for one in value]
            elif key in ("tool_calls", "function_call") and not isinstance(value, str):
                labelled[key] = self._calls(value, part)
            elif _says_something(role, key, value):
                labelled[key] = self.within(value, part)
        return labelled

    def tool(self, tool: Json) -> Json:
        """Label a tool's name and description. Templates write its parameters in their own ways."""
        if isinstance(tool.get("function"), dict):
            return tool | {"function": self.tool(tool["function"])}
        return tool | self._under(tool, ("name", "description"), "tools")

    def within(self, value: Any, part: str) -> Any:
        """Label each text and number in a JSON value."""
        if isinstance(value, dict):
            return {key: self.within(item, part) for key, item in value.items()}
        if isinstance(value, list):
            return [self.within(item, part) for item in value]
        if value is None or isinstance(value, bool):
            return value
        pieces = _TAG.split(str(value))
        if len(pieces) > 1 and not "".join(pieces[::2]).strip():
            return self._labelled(str(value), part) if len(pieces) == 3 else value
        pieces[::2] = (self._labelled(piece, part) for piece in pieces[::2])
        return "".join(pieces)

    def _labelled(self, text: str, part: str) -> str:
        if not (said := text.strip()):
            return text
        self.said.append((part, _length(said)))
        label = f"zqxj{len(self.said) - 1}"
        return text.replace(said, f"{label}a{said}{label}b", 1)

    def _under(self, item: Json, keys: tuple[str, ...], part: str) -> Json:
        return {key: self.within(item[key], part) for key in keys if key in item}

    def _part(self, part: Json, role: str) -> Json:
        kind = str(part["type"])
        texts = self._under(part, _TEXT_KEYS, f"{role}.{'content' if 'text' in kind else kind}")
        if not texts:
            self.media.add((role, kind))
        return part | texts

    def _calls(self, calls: Any, part: str) -> Any:
        if isinstance(calls, list):
            return [self._calls(call, part) for call in calls]
        if not isinstance(calls, dict):
            return self.within(calls, part)
        return {
            key: value
            if _BOOKKEEPING.fullmatch(key)
            else (self._calls if key == "function" else self.within)(value, part)
            for key, value in calls.items()
        }


def _says_something(role: str, key: str, value: Any) -> bool:
    """Whether this key of a message is part of the conversation, and not data about it."""
    if key == "role" or _BOOKKEEPING.fullmatch(key):
        return False
    if key.endswith("name"):
        # A tool's answer only repeats the name in its call.
        return key == "name" and role in ("user", "assistant")
    is_prose = isinstance(value, str) and len(value.split(None, _PROSE_WORDS)) >= _PROSE_WORDS
    return is_prose or _SAYING.search(key) is not None
