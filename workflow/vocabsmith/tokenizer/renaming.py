"""Give tokens other names, everywhere that a tokenizer holds them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from vocabsmith.tokenizer.components import with_names
from vocabsmith.tokenizer.tokenizer import Tokenizer

_TEXT_KEY = re.compile(r"template|(prompts?|prefix|stop_strings)$")


def renamed(tokenizer: Tokenizer, names: Mapping[str, str]) -> Tokenizer:
    """Rename tokens, by a map from old names to new. None of them may take part in a merge."""
    if not names:
        return tokenizer

    def new(token: str) -> str:
        return names.get(token, token)

    post_processor, padding = with_names(tokenizer.post_processor, tokenizer.padding, new)
    unknown = {"unk_token": new(tokenizer.unknown)} if tokenizer.unknown else {}
    return replace(
        tokenizer,
        tokens=tuple(map(new, tokenizer.tokens)),
        model=tokenizer.model | unknown,
        scores={new(token): score for token, score in tokenizer.scores.items()},
        added=tuple(replace(token, content=new(token.content)) for token in tokenizer.added),
        post_processor=post_processor,
        padding=padding,
        config=renamed_in(tokenizer.config, names),
    )


def renamed_in(value: Any, names: Mapping[str, str], *, is_text: bool = False) -> Any:
    """Settings with each name replaced: where it is a whole value, or anywhere in a text that
    will be encoded, as templates and prompts are."""
    if isinstance(value, dict):
        return {
            key: renamed_in(held, names, is_text=is_text or bool(_TEXT_KEY.search(key)))
            for key, held in value.items()
        }
    if isinstance(value, list):
        return [renamed_in(member, names, is_text=is_text) for member in value]
    if not (names and isinstance(value, str)):
        return value
    if not is_text:
        return names.get(value, value)
    old = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(old, lambda match: names[match[0]], value)
