"""Text that a model's configs put into its input, or look for in its output."""

import re
from collections.abc import Iterator
from typing import Any

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.chat import chat_templates, fixed_chat_texts

_PROMPT_KEY = re.compile(
    r"(\w+_)?(prompt|prefix|suffix|instruction|template|system_message|stop_string)(s|es)?"
)


def fixed_prompts(configs: list[Json], tokenizer_config: Json) -> list[str]:
    """Return the fixed texts in the configs, such as T5's prefixes or an embedder's prompts.

    A processor's own chat template counts. The tokenizer's do not, since a step can replace those.
    """
    own, prompts = chat_templates(tokenizer_config).values(), []
    for text in dict.fromkeys(_texts([tokenizer_config, *configs], is_prompt=False)):
        if "{{" not in text and "{%" not in text:
            prompts.append(text)
        elif text not in own:
            prompts += fixed_chat_texts(tokenizer_config | {"chat_template": text})
    return [text for text in dict.fromkeys(prompts) if text.strip()]


def _texts(value: Any, *, is_prompt: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, held in value.items():
            # `name` is that of a chat template, and a response template describes a parser.
            if key not in ("name", "response_template"):
                yield from _texts(held, is_prompt=is_prompt or bool(_PROMPT_KEY.fullmatch(key)))
    elif isinstance(value, list):
        for member in value:
            yield from _texts(member, is_prompt=is_prompt)
    elif is_prompt and isinstance(value, str):
        yield value
