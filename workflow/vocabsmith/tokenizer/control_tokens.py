"""Text that spells a special token, and must not become it.

A corpus of plain text is read `as_text`, with a tokenizer whose special tokens have been renamed
so that no text spells them. In a chat, the template's tokens count and the messages' do not, so
reading puts QUOTE inside each spelling that is text. The few documents with one go to the renamed
tokenizer too, once their real tokens have been given their new names.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.front_end import AddedToken, FrontEnd
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    import pyarrow as pa

# Unicode keeps these characters for a program's own use.
QUOTE, _RENAMED = "\ufdef\ufdd0", "\ufdee\ufdd0"


class ControlTokens:
    """Finds and quotes the spellings of special tokens in text."""

    def __init__(self, added: Iterable[AddedToken]) -> None:
        self.names = {token.content for token in added if _is_control(token)}
        longest_first = sorted(self.names, key=lambda name: (-len(name), name))
        self.pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def quote(self, text: str) -> str:
        """Put QUOTE inside each spelling, so that none of them is taken for a token."""
        while self.pattern.search(text):
            text = self.pattern.sub(lambda found: found[0][0] + QUOTE + found[0][1:], text)
        return text

    def quote_within(self, value: Any) -> Any:
        """A JSON value, with each of its strings quoted."""
        if isinstance(value, dict):
            return {self.quote_within(key): self.quote_within(one) for key, one in value.items()}
        if isinstance(value, list):
            return list(map(self.quote_within, value))
        return self.quote(value) if isinstance(value, str) else value

    def for_renamed(self, text: str) -> str:
        """Rewrite a document with quotes for the renamed tokenizer."""
        return self.pattern.sub(rf"{_RENAMED}\g<0>", text).replace(QUOTE, "")

    def from_renamed(self, text: str) -> str:
        """Rewrite what the renamed tokenizer decodes as a document with quotes."""
        first, *others = text.split(_RENAMED)
        splits = ((rest, found.end()) for rest in others if (found := self.pattern.match(rest)))
        return self.quote(first) + "".join(t[:end] + self.quote(t[end:]) for t, end in splits)

    def runs(self, texts: "pa.Array", *, as_text: bool) -> Iterator[tuple["pa.Array", bool]]:
        """Yield runs of documents in order, and whether each is for the renamed tokenizer."""
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        if as_text or not quotes_in(texts):
            yield texts, as_text
            return
        has_quote = pc.match_substring(texts, QUOTE).to_numpy(zero_copy_only=False)
        edges = [0, *(np.flatnonzero(np.diff(has_quote)) + 1), len(texts)]
        for start, stop in pairwise(edges):
            some = texts[start:stop]
            if has_quote[start]:
                some = pa.array(map(self.for_renamed, some.to_pylist()), pa.large_string())
            yield some, bool(has_quote[start])


def control_names(tokenizer: Tokenizer) -> set[str]:
    """Return the control tokens that plain text must never give. It may give the unknown token."""
    return ControlTokens(tokenizer.added).names - {tokenizer.unknown}


def _is_control(token: AddedToken) -> bool:
    """Tell whether a token is a control token: special, and longer than one character.

    A single character, such as CLIP's pad token `!`, has no other way to be written.
    """
    return token.special and len(token.content) > 1


def quotes_in(texts: "pa.Array") -> int:
    from vocabsmith.strings import string_buffers

    data, quote = string_buffers(texts)[0], QUOTE.encode()
    # It has its first two bytes twice, once at an even place, where numpy finds them far sooner.
    may_have = (data[: len(data) // 2 * 2].view("<u2") == int.from_bytes(quote[:2], "little")).any()
    return data.tobytes().count(quote) if may_have else 0


def renamed_front_end(front_end: FrontEnd) -> FrontEnd:
    """Rename a front end's control tokens so that no text spells them. They keep their order."""
    return replace(front_end, added=_renamed_added(front_end.added))


def with_controls_renamed(tokenizer: Tokenizer) -> Tokenizer:
    """Rename the control tokens, so that neither front end nor model finds one in text.

    All ids stay as they are.
    """
    new = {
        token.content: _RENAMED + token.content for token in tokenizer.added if _is_control(token)
    }
    unknown = {"unk_token": new[tokenizer.unknown]} if tokenizer.unknown in new else {}
    return replace(
        tokenizer,
        tokens=tuple(new.get(token, token) for token in tokenizer.tokens),
        model=tokenizer.model | unknown,
        merges=tuple(
            (left, right)
            for left, right in tokenizer.merges
            if not (left in new or right in new or tokenizer.merged(left, right) in new)
        ),
        scores={new.get(token, token): score for token, score in tokenizer.scores.items()},
        added=_renamed_added(tokenizer.added),
        post_processor=None,
        padding=None,
    )


def _renamed_added(added: Iterable[AddedToken]) -> tuple[AddedToken, ...]:
    return tuple(
        replace(token, content=_RENAMED + token.content, normalized=False, single_word=False)
        if _is_control(token)
        else token
        for token in added
    )


class DocumentEncoder:
    """Encodes a corpus's documents with `tokenizers` itself. `encoder` is the tokenizer's."""

    def __init__(self, tokenizer: Tokenizer, encoder: Encoder) -> None:
        self._tokenizer, self._controls = tokenizer, ControlTokens(tokenizer.added)
        self._encoders = {False: encoder}

    def encode(self, text: str, *, as_text: bool) -> list[int]:
        is_renamed = as_text or QUOTE in text
        if is_renamed not in self._encoders:
            self._encoders[True] = Encoder.of(with_controls_renamed(self._tokenizer))
        text = self._controls.for_renamed(text) if is_renamed and not as_text else text
        return self._encoders[is_renamed].encode([text])[0]


def cut_at_quotes(texts: Iterable[str]) -> list[str]:
    """Cut texts inside each quoted spelling, so that no runtime finds a control token there."""
    return [piece for text in texts for piece in text.split(QUOTE)]
