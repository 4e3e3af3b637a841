"""The part of a rendered chat that a model writes: its answers, and the token that ends each."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.chat import SAMPLE_TEXT, render_chat
from vocabsmith.tokenizer.tokenizer import Tokenizer

_SAMPLE_ANSWER: Json = {"role": "assistant", "content": SAMPLE_TEXT}


class Answers:
    """Cuts the assistant's answers out of rendered chats."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._config, self._adds_space = tokenizer.config, tokenizer.adds_leading_space
        after = after_answer(self._config) or ""
        found = (token for token in tokenizer.added_tokens if after.startswith(token))
        self.closing = max(found, key=len, default="")
        """The added token with which the template ends an answer, if there is one."""
        self._after_stopping = after.removeprefix(self.closing) if self.closing else ""

    def last_of(self, messages: Sequence[Json], tools: list[Json] | None) -> str:
        """What the model writes after the prompt, for the last message to be as it is.

        Templates may drop the reasoning from earlier answers, so each is rendered as the last.
        """
        *earlier, _ = messages
        whole, prompt = render_chat(self._config, messages, tools=tools), ""
        with suppress(VocabsmithError):
            prompt = render_chat(self._config, earlier, tools=tools, prompt=True)
        if not (prompt and whole.startswith(prompt) and self._has_header(prompt, earlier, tools)):
            sample = render_chat(self._config, [*earlier, _SAMPLE_ANSWER], tools=tools)
            pairs = zip(whole, sample.rpartition(SAMPLE_TEXT)[0], strict=False)
            prompt = "".join(pair[0] for pair in takewhile(lambda pair: pair[0] == pair[1], pairs))
        answer = whole.removeprefix(prompt).removesuffix(self._after_stopping)
        return answer.removeprefix(" ") if self._adds_space else answer

    def _has_header(self, prompt: str, earlier: list[Json], tools: list[Json] | None) -> bool:
        """Tell whether a prompt opens the assistant's turn. Some templates ignore the request."""
        return prompt != render_chat(self._config, earlier, tools=tools)


def after_answer(config: Json) -> str | None:
    """What the template writes after the last answer. None if it renders no sample of one."""
    return found[2].lstrip() if (found := sample_answer(config)) else None


def sample_answer(config: Json) -> tuple[list[Json], str, str] | None:
    """Render a short chat. Return the messages before its answer, and the text on either side."""
    chat = [{"role": "user", "content": "a"}, _SAMPLE_ANSWER]
    in_parts = [one | {"content": [{"type": "text", "text": one["content"]}]} for one in chat]
    for messages in (chat, [{"role": "system", "content": "a"}, *chat], in_parts):
        with suppress(VocabsmithError):
            before, said, after = render_chat(config, messages).partition(SAMPLE_TEXT)
            if said:
                return messages[:-1], before, after
    return None


def turn_end_tokens(tokenizer: Tokenizer) -> set[str]:
    """The end-of-text token, and the added token with which the template closes an answer."""
    return set(filter(None, [tokenizer.config.get("eos_token"), Answers(tokenizer).closing]))
