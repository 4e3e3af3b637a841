"""Find the texts in which an added token may match. The fast counters treat those with care."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd

# Longer patterns overflow RE2. A shorter prefix of each token finds more texts, never fewer.
_PATTERN_CHARACTERS = 20_000


class AddedTokenFinder:
    def __init__(self, front_end: FrontEnd) -> None:
        # What such a token matches need not look like it before normalisation.
        self._may_hide = front_end.normalizer is not None and any(
            token.normalized for token in front_end.added
        )
        contents = [token.content for token in front_end.added]
        length = max(map(len, contents), default=0)
        while length > 1 and sum(map(len, {c[:length] for c in contents})) > _PATTERN_CHARACTERS:
            length //= 2
        self._pattern = "|".join(
            "".join(f"\\x{{{ord(character):x}}}" for character in prefix)
            for prefix in sorted({content[:length] for content in contents})
        )

    def may_match(self, texts: pa.Array) -> pa.Array:
        if self._may_hide or not self._pattern:
            return pa.repeat(self._may_hide, len(texts))
        return pc.match_substring_regex(texts, self._pattern)


def reaches_across_word_ends(front_end: FrontEnd, splitter: WordSplitter) -> bool:
    """Whether an added token's match can depend on both a word and the space after it."""
    return any(
        token.rstrip or re.search(r"[^ \n] ", content) or (token.single_word and content[:1] == " ")
        for token in front_end.added
        for content in (token.content, splitter.normalize(token.content))
    )
