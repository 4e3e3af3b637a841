"""Chat templates: rendering a conversation, and the fixed text that every prompt contains."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import chain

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
# Some templates take a tool's answer only after its call, and only with an id of nine characters.
_SAMPLE_CALL = {
    "id": "a" * 9,
    "type": "function",
    "function": {"name": "a", "arguments": {"a": "a"}},
}
_SAMPLE_TOOL_USE: list[Json] = [
    {"role": "user", "content": "a"},
    {"role": "assistant", "content": "", "tool_calls": [_SAMPLE_CALL]},
    {"role": "tool", "content": "a", "name": "a", "tool_call_id": "a" * 9},
]


def chat_templates(config: Json) -> dict[str, str]:
    stored = config.get("chat_template")
    if isinstance(stored, list):
        return {entry["name"]: entry["template"] for entry in stored}
    return {"default": stored} if stored else {}


def render_chat(
    config: Json,
    messages: Sequence[Json],
    *,
    tools: list[Json] | None = None,
    documents: list[Json] | None = None,
    prompt: bool = False,
) -> str:
    """Render a chat as `apply_chat_template` does. `prompt` opens the assistant's turn."""
    template = template_for(config, has_tools=bool(tools))
    return _render(template, config, messages, prompt, tools, documents)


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
    """Collect the text that a chat template writes by itself.

    That is the prompts around one-letter messages, and the literals of branches that those miss.
    """
    texts: list[str] = []
    for template in chat_templates(config).values():
        # The roles come from the messages, so they are in no literal.
        texts += _sample_prompts(template, config) or sorted(set(chain(*_SAMPLE_ROLES)))
        texts += _literals(template)
    return list(dict.fromkeys(texts))


def rendering_fault(config: Json) -> str | None:
    """Say why a template renders none of the sample conversations, or return None."""
    for template in chat_templates(config).values():
        try:
            if not _sample_prompts(template, config):
                _render(template, config, [{"role": "user", "content": "a"}], True, None)
        except VocabsmithError as error:
            return str(error)
    return None


def _sample_prompts(template: str, config: Json) -> list[str]:
    prompts = []
    for messages, tools in [*sample_conversations(), (_SAMPLE_TOOL_USE, [_SAMPLE_TOOL])]:
        in_parts = [one | {"content": [{"type": "text", "text": "a"}]} for one in messages]
        for form in (messages, in_parts):
            # Templates refuse the conversations that they do not support.
            with suppress(VocabsmithError):
                prompts.append(_render(template, config, form, True, tools))
                break
    return prompts


def sample_conversations() -> list[tuple[list[Json], list[Json] | None]]:
    """One-letter messages in the usual orders of roles, without a tool and with one."""
    return [
        ([{"role": role, "content": "a"} for role in roles], tools)
        for roles in _SAMPLE_ROLES
        for tools in (None, [_SAMPLE_TOOL])
    ]


def _render(
    template: str,
    config: Json,
    messages: Sequence[Json],
    prompt: bool,
    tools: list[Json] | None,
    documents: list[Json] | None = None,
) -> str:
    from transformers.utils.chat_template_utils import render_jinja_template

    try:
        rendered, _ = render_jinja_template(
            conversations=[list(messages)],
            tools=tools,
            documents=documents,
            chat_template=with_fixed_date(template),
            add_generation_prompt=prompt,
            **role_tokens(config),
        )
    except Exception as error:
        raise VocabsmithError(
            f"the chat template refused the messages: {str(error)[:300]}"
        ) from None
    return str(rendered[0])


def with_fixed_date(template: str) -> str:
    """Make 1 January 2025 a template's today, so that results do not differ from day to day.

    transformers takes no function from its caller, so the template gets a macro of that name.
    """
    return _fixed_date_macro() + template if "strftime_now" in template else template


@cache
def _fixed_date_macro() -> str:
    codes = [*"aAbBcCdDeFGhHIjmMpRSTuUVwWxXyYzZf", *(f"-{code}" for code in "dHIjmMS")]
    values = {f"%{code}": datetime(2025, 1, 1).strftime(f"%{code}") for code in codes}
    pairs = {"%%": "\t%\t", **values, "\t%\t": "%"}
    filters = "".join(f"|replace({code!r}, {value!r})" for code, value in pairs.items())
    return f"{{% macro strftime_now(format) %}}{{{{ format{filters} }}}}{{% endmacro %}}\n"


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
