"""Find the turns of some roles in a rendered chat, under any template, and put marks around them.

A turn is found by rendering the chat again with a label in place of that message. What the two
renderings do not share is the turn: its text, reasoning and tool calls, and the token that ends it.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeAlias

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.chat import SAMPLE_TEXT, render_chat
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import sample_answer

MARK = "\ufded\ufdd0"
"""It stands before and after each turn. Unicode keeps these characters for a program's own use."""
Span: TypeAlias = tuple[int, int]
_IN_HEADERS = ("role", "name", "tool_call_id")
_REASONING = re.compile("reason|think|thought")
_LAST_TAG = re.compile(r"(\s|<[^<>\s]*>)\Z")


class Render(Protocol):
    def __call__(self, messages: list[Json], *, prompt: bool = False) -> str: ...


class InexactTurn(Exception):
    """The template does not show where a turn lies. The argument says which message it is."""


class TurnMarker:
    """Marks the turns of `roles` in chats that one tokenizer's template has rendered."""

    def __init__(self, tokenizer: Tokenizer, roles: Sequence[str]) -> None:
        names = sorted(filter(str.strip, tokenizer.added_tokens), key=len, reverse=True)
        self._token = re.compile("|".join(map(re.escape, names)) or "(?!)")
        # A few spaces or a quotation mark may come before the token that ends a turn.
        self._closing = re.compile(rf'[\s"]{{0,4}}?(?:{self._token.pattern})')
        self._roles, config = roles, tokenizer.config
        earlier, before, self._after = sample_answer(config) or ([], "", "")
        render = partial(render_chat, config)
        prompt = _tried(render, earlier, prompt=True) or ""
        self._has_prompt = prompt != _tried(render, earlier)
        lead = before.removeprefix(prompt) if before.startswith(prompt) else ""
        self._lead = lead if self._has_prompt or lead.isspace() else ""
        """What the model writes between the generation prompt and an ordinary answer."""
        answer = {"role": "assistant", "content": SAMPLE_TEXT}
        later = _tried(render, [*earlier, answer, *earlier[-1:]]) or ""
        self._ending = self._shared_ending(later.partition(SAMPLE_TEXT)[2], config.get("eos_token"))

    def marked(self, messages: list[Json], text: str, render: Render) -> str:
        """Mark the `text` that `render` has made of `messages`."""
        if MARK in text:
            raise InexactTurn("a message with the noncharacter U+FDED")
        label, pieces, done = SAMPLE_TEXT, list[str](), 0
        while label in text:
            label += SAMPLE_TEXT
        for at, message in enumerate(messages):
            # OpenAI's format leaves an answer out of training by its weight.
            if message["role"] not in self._roles or message.get("weight") == 0:
                continue
            spans = self._spans(messages, at, text, label, render)
            if spans is None or any(start < done for start, _ in spans):
                raise InexactTurn(f"message {at + 1} ({message['role']})")
            for start, stop in spans:
                pieces, done = [*pieces, text[done:start], text[start:stop]], stop
        return MARK.join([*pieces, text[done:]])

    def _spans(
        self, messages: list[Json], at: int, text: str, label: str, render: Render
    ) -> list[Span] | None:
        """Return where a message's turn lies. It has no span if the template leaves it out."""
        message, other = messages[at], _tried(render, _with_label(messages, at, label))
        if other == text:
            return []
        if message.get("tool_responses"):
            return None
        span = self._by_label(message, text, other, label)
        if span and _is_alone(messages, at, text[: span[1]], render):
            return [span]
        # What is said beside a call may be left out, or be put after the tool's answer.
        has_both = bool(message.get("tool_calls") and message["content"])
        opening = _before(other, label, text)
        for last in (message, message | {"content": ""}) if has_both else (message,):
            span = self._by_ending([*messages[:at], last], text, opening, label, render)
            if span and _is_alone(messages, at, text[: span[1]], render):
                break
        else:
            return None
        if not has_both or str(message["content"]).isspace():
            return [span]
        reworded = _tried(render, _with_label(messages, at, label, is_whole=False)) or ""
        if reworded and reworded.endswith(text[span[1] :]):
            return [span]
        before, found, after = reworded.partition(label)
        said = _between(text, before, after.removeprefix(self._ending)) if found else None
        return [span, said] if said and said[0] >= span[1] else None

    def _by_label(self, message: Json, text: str, other: str | None, label: str) -> Span | None:
        """Find a turn by the `other` rendering, which has the label in its place."""
        if other is None or other.count(label) != 1:
            return None
        before, _, after = other.partition(label)
        is_answer = message["role"] == "assistant"
        before = _shared_start(before.removesuffix(self._lead) if is_answer else before, text)
        if is_answer and self._ending and after.startswith(self._ending):
            after = after.removeprefix(self._ending)
        elif closing := self._closing.match(after):
            after = after[closing.end() :]
        elif is_answer:
            # Without such a token, a turn ends with what follows the last one, or its whitespace.
            spaces = self._after.removesuffix(self._after.lstrip())
            after = after.removeprefix(self._after if after.startswith(self._after) else spaces)
        return _between(text, before, after)

    def _by_ending(
        self, so_far: list[Json], text: str, opening: str | None, label: str, render: Render
    ) -> Span | None:
        """Find an answer as what it adds to its prompt, in a chat that ends with it.

        That serves where a tool's answer needs its call. A later answer may make the template drop
        the reasoning, or change what comes before this one into `opening`.
        """
        bare = [{k: v for k, v in one.items() if not _REASONING.search(k)} for one in so_far]
        is_answer = self._has_prompt and so_far[-1]["role"] == "assistant"
        for chat in (so_far, bare) if is_answer else ():
            prompt, whole = _tried(render, chat[:-1], prompt=True), _tried(render, chat) or ""
            if not (prompt and whole.startswith(prompt)):
                prompt = _before(
                    _tried(render, _with_label(chat, len(chat) - 1, label)), label, whole
                )
            answer = whole[len(prompt) :].rstrip() if prompt else ""
            for before in filter(None, (prompt, opening)) if answer else ():
                if text.startswith(before + answer):
                    return len(before), len(before + answer)
        return None

    def _shared_ending(self, before_another: str, end_of_text: str | None) -> str:
        """Return the run of tokens that ends an answer, whether or not a message follows it."""
        ending = ""
        while found := self._token.match(self._after, len(ending)):
            if not before_another.startswith(ending + found[0]):
                break
            ending += found[0]
            if found[0] == end_of_text:
                break
        return ending


def _between(text: str, before: str, after: str) -> Span | None:
    start, stop = len(before), len(text) - len(after)
    return (start, stop) if text == before + text[start:stop] + after else None


def _before(other: str | None, label: str, text: str) -> str | None:
    """Return the start of `text` that lies before the label in the `other` rendering."""
    before, found, _ = (other or "").partition(label)
    return start if found and text.startswith(start := _shared_start(before, text)) else None


def _shared_start(before: str, text: str) -> str:
    """Take tags off the end of `before` until the text starts with it, if that is all it takes.

    A template may write <think></think> before an answer without reasoning.
    """
    start = before
    while not text.startswith(start) and (last := _LAST_TAG.search(start, max(len(start) - 60, 0))):
        start = start[: last.start()]
    return start


def _is_alone(messages: list[Json], at: int, so_far: str, render: Render) -> bool:
    """Tell whether a turn ends before any answer of a tool, which may be put inside it."""
    if at + 1 == len(messages) or messages[at + 1]["role"] != "tool":
        return True
    return (_tried(render, _with_label(messages, at + 1, SAMPLE_TEXT)) or so_far).startswith(so_far)


def _with_label(messages: list[Json], at: int, label: str, *, is_whole: bool = True) -> list[Json]:
    """Put a label in place of a whole message, or only of its content."""
    plain = {k: v for k, v in messages[at].items() if k in _IN_HEADERS or not is_whole}
    has_parts = isinstance(messages[at]["content"], list) and messages[at]["role"] != "tool"
    plain["content"] = [{"type": "text", "text": label}] if has_parts else label
    return [*messages[:at], plain, *messages[at + 1 :]]


def _tried(render: Render, messages: list[Json], *, prompt: bool = False) -> str | None:
    with suppress(VocabsmithError):
        return render(messages, prompt=prompt)
    return None
