"""`split: longest`: a pre-tokenizer that is made from the entries themselves."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, takewhile

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import isolating, part_types
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

ANY = r"[\s\S]"
_DEEPEST_GROUP = 40


def at_longest_entry(entries: Iterable[str]) -> Json:
    """Make a pre-tokenizer that cuts off the longest entry at each position."""
    # Any other character is a word of its own, so it shows as unknown and is not lost.
    longer = sorted(entry for entry in entries if len(entry) > 1)
    return isolating(f"{_longest_of(longer)}|{ANY}" if longer else ANY)


def splits_by_entries(tokenizer: Tokenizer) -> bool:
    """Whether the pre-tokenizer spells out entries, and so has to change when they do."""
    return (
        tokenizer.family == "WordLevel"
        and part_types(tokenizer.pre_tokenizer) == ["Split"]
        and tokenizer.pre_tokenizer != isolating(ANY)
        and tokenizer.pre_tokenizer == split_anew(tokenizer).pre_tokenizer
    )


def split_anew(tokenizer: Tokenizer) -> Tokenizer:
    """Rebuild the pre-tokenizer from the tokenizer's present entries."""
    entries = (
        t for t in tokenizer.tokens if not (t in tokenizer.special_tokens or is_placeholder(t))
    )
    return replace(tokenizer, pre_tokenizer=at_longest_entry(entries))


def _longest_of(texts: list[str], depth: int = 0) -> str:
    """A pattern for the longest of the sorted texts. It is a trie, so matching does not slow
    down as the list grows."""
    if depth == _DEEPEST_GROUP:
        return "|".join(map(escaped, sorted(texts, key=len, reverse=True)))
    branches = []
    for _, members in groupby(filter(None, texts), key=lambda text: text[0]):
        group = list(members)
        alike = takewhile(lambda pair: pair[0] == pair[1], zip(group[0], group[-1], strict=False))
        shared = "".join(character for character, _ in alike)
        rests = [text[len(shared) :] for text in group]
        tail = f"(?:{_longest_of(rests, depth + 1)})" if len(group) > 1 else ""
        branches.append(escaped(shared) + tail)
    return "|".join(branches if texts[0] else [*branches, ""])


def escaped(text: str) -> str:
    return "".join(
        "\\" + c if c in "\\^$.|?*+()[]{}-&" else c if c.isprintable() else f"\\x{{{ord(c):X}}}"
        for c in text
    )
