"""The control tokens that a chat template writes. Each has to be one id."""

import re
from contextlib import suppress

from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.chat import (
    SAMPLE_TEXT,
    fixed_chat_texts,
    render_chat,
    sample_conversations,
)
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Only control tokens are spelt the first way. Templates also write the second as plain text.
_CONTROL = re.compile(r"<[|｜][^\s<>]+[|｜]>|</?s>|<(?:start|end)_of_\w+>")
_TAG = re.compile(r"</?[a-z][a-z_]+>|\[/?[A-Z][A-Z_]+\]")


def written_control_tokens(tokenizer: Tokenizer) -> list[str]:
    """Return the control tokens that the chat template writes, and texts that look like one."""
    text = "\n".join(fixed_chat_texts(tokenizer.config))
    added = sorted(token for token in tokenizer.added_tokens if token.strip() and token in text)
    return [*added, *_strays(tokenizer, _CONTROL)]


def _strays(tokenizer: Tokenizer, pattern: re.Pattern[str]) -> list[str]:
    """Return the matches in the template's own text that are not added tokens."""
    found = pattern.findall("\n".join(fixed_chat_texts(tokenizer.config)))
    return [name for name in dict.fromkeys(found) if name not in tokenizer.added_tokens]


def chat_template_notes(tokenizer: Tokenizer) -> list[str]:
    """Raise if the template cannot be used. Otherwise note the tags that it writes as text."""
    if not any(_renders(tokenizer, messages) for messages, _ in sample_conversations()):
        try:
            render_chat(tokenizer.config, [{"role": "user", "content": "a"}], prompt=True)
            cause = "it never writes a message's content"
        except VocabsmithError as error:
            cause = str(error).partition(": ")[2].rstrip(".") or "it is empty"
        raise VocabsmithError(f"special.chat_template does not work: {cause}. Correct it.")
    if strays := _strays(tokenizer, _CONTROL):
        raise VocabsmithError(
            f"special.chat_template writes {', '.join(strays)}, which would be split like ordinary "
            f"text. Correct the spelling, or list them in the step: add: {strays}."
        )
    template = tokenizer.config["chat_template"]
    for role in re.findall(r"\b(?:bos|eos|pad|unk|sep|cls)_token\b", template):
        if not tokenizer.config.get(role) and not re.search(rf"(if|set) {role}\b", template):
            name = role.removesuffix("_token")
            raise VocabsmithError(
                f"special.chat_template writes {role}, and there is none. "
                f"Add roles: {{{name}: '<{name}>'}}."
            )
    if tags := _strays(tokenizer, _TAG):
        return [
            f"The chat template writes {', '.join(tags)} as ordinary text. To make each one id, "
            "list it under markers."
        ]
    return []


def _renders(tokenizer: Tokenizer, messages: list[dict[str, str]]) -> bool:
    marked = [{**message, "content": SAMPLE_TEXT} for message in messages]
    with suppress(VocabsmithError):
        return SAMPLE_TEXT in render_chat(tokenizer.config, marked, prompt=True)
    return False
