"""Chat templates: rendering a conversation, and the fixed text that every prompt contains."""

import re
from collections.abc import Sequence
from contextlib import suppress

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.roles import role_tokens

_SAMPLE_ROLES = (
    ("user",),
    ("system", "user"),
    ("user", "assistant", "user"),
    ("user", "assistant", "tool"),
)
SAMPLE_TEXT = "zqxj"
_SAMPLE_TOOL = {
    "type": "function",
    "function": {"name": "a", "description": "a", "parameters": {"type": "object"}},
}


def chat_templates(config: Json) -> dict[str, str]:
    stored = config.get("chat_template")
    if isinstance(stored, list):
        return {entry["name"]: entry["template"] for entry in stored}
    return {"default": stored} if stored else {}


def render_chat(
    config: Json, messages: Sequence[Json], *, tools: list[Json] | None = None, prompt: bool = False
) -> str:
    """What `apply_chat_template` gives; with `prompt`, up to where the assistant speaks."""
    return _render(template_for(config, has_tools=bool(tools)), config, messages, prompt, tools)


def template_for(config: Json, *, has_tools: bool) -> str:
    templates = chat_templates(config)
    if not templates:
        raise VocabsmithError(
            "the base has no chat template to render messages with. "
            "Use a base that has one, or a column of plain text."
        )
    own = templates.get("tool_use") if has_tools else None
    return own or templates.get("default") or next(iter(templates.values()))


def takes_parts(config: Json, role: str, *, has_tools: bool) -> bool:
    """Whether the template reads this role's content as a list of parts. One that wants a string
    refuses the list, leaves it out, or prints its source."""
    roles = next((roles for roles in _SAMPLE_ROLES if role in roles), ("user", role))
    parts = [{"type": "text", "text": SAMPLE_TEXT}]
    messages = [{"role": one, "content": parts if one == role else "a"} for one in roles]
    try:
        text = render_chat(config, messages, tools=[_SAMPLE_TOOL] if has_tools else None)
    except VocabsmithError:
        return False
    return SAMPLE_TEXT in text and not re.search(rf"""text["']: ?["']{SAMPLE_TEXT}""", text)


def fixed_chat_texts(config: Json) -> list[str]:
    """Prompts around one-letter messages, and the literal text of branches that those miss."""
    texts: list[str] = []
    for template in chat_templates(config).values():
        for messages, tools in sample_conversations():
            # Templates refuse the conversations that they do not support.
            with suppress(VocabsmithError):
                texts.append(_render(template, config, messages, True, tools))
        texts += _literals(template)
    return list(dict.fromkeys(texts))


def sample_conversations() -> list[tuple[list[Json], list[Json] | None]]:
    """One-letter messages in the usual orders of roles, without a tool and with one."""
    return [
        ([{"role": role, "content": "a"} for role in roles], tools)
        for roles in _SAMPLE_ROLES
        for tools in (None, [_SAMPLE_TOOL])
    ]


def _render(
    template: str, config: Json, messages: Sequence[Json], prompt: bool, tools: list[Json] | None
) -> str:
    from transformers.utils.chat_template_utils import render_jinja_template

    try:
        rendered, _ = render_jinja_template(
            conversations=[list(messages)],
            tools=tools,
            chat_template=template,
            add_generation_prompt=prompt,
            strftime_now=_fixed_date,
            **role_tokens(config),
        )
    except Exception as error:
        raise VocabsmithError(f"the chat template refused the messages: {error}") from None
    return str(rendered[0])


def _fixed_date(layout: str) -> str:
    """Stands in for today's date, which would make results differ from day to day."""
    from datetime import datetime

    return datetime(2025, 1, 1).strftime(layout)


def _literals(template: str) -> list[str]:
    import ast

    import jinja2

    literals = []
    with suppress(jinja2.TemplateSyntaxError):
        for _, kind, source in jinja2.Environment().lex(template):
            if kind == "data":
                literals.append(source.strip())
            elif kind == "string":
                with suppress(SyntaxError, ValueError):
                    literals.append(ast.literal_eval(source.replace("\n", "\\n")))
    return [text for text in literals if text]
