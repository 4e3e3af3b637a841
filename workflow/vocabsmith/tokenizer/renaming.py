"""Give tokens other names, everywhere that a tokenizer holds them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from vocabsmith.tokenizer.components import with_names
from vocabsmith.tokenizer.tokenizer import Tokenizer


def renamed(tokenizer: Tokenizer, names: Mapping[str, str]) -> Tokenizer:
    """`names` are by the old ones. None of those may take part in a merge."""
    if not names:
        return tokenizer
    old = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def new(token: str) -> str:
        return names.get(token, token)

    def rewritten(value: Any, is_template: bool) -> Any:
        if isinstance(value, dict):
            return {k: rewritten(v, is_template or "template" in k) for k, v in value.items()}
        if isinstance(value, list):
            return [rewritten(member, is_template) for member in value]
        if isinstance(value, str):
            return old.sub(lambda match: new(match[0]), value) if is_template else new(value)
        return value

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
        config=rewritten(tokenizer.config, False),
    )
