"""Each way of cutting text into entries, in parts that any tokenizer.json reader has."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, takewhile

from vocabsmith.config.vocab import Vocab
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.train.pipeline import (
    WORDPIECE_DECODER,
    in_sequence,
    isolating,
    refuse_bad_pattern,
)

_ANY = r"[\s\S]"
_AT_WHITESPACE = {"type": "WhitespaceSplit"}
_DEEPEST_GROUP = 40


def splitting(settings: Vocab, entries: Sequence[str]) -> Json:
    """The pre-tokenizer and decoder for the entries that are not special."""
    cuts: list[Json]
    decoder: Json | None = {"type": "Fuse"}
    if settings.split == "whitespace":
        # Without a decoder, tokens are joined with spaces.
        cuts, decoder = [_AT_WHITESPACE], None
    elif settings.split == "wordpiece":
        cuts, decoder = [_AT_WHITESPACE, *_lone_punctuation(entries)], WORDPIECE_DECODER
    elif settings.split == "kmer":
        cuts = [_AT_WHITESPACE, isolating(_kmers(kmer_length(settings, entries), entries))]
    elif settings.pattern:
        refuse_bad_pattern(settings.pattern, "vocab")
        cuts = [isolating(settings.pattern)]
    else:
        # Any other character is a word of its own, so it shows as unknown and is not lost.
        longer = sorted(entry for entry in entries if len(entry) > 1)
        cuts = [isolating(f"{_longest_of(longer)}|{_ANY}" if longer else _ANY)]
    return {"pre_tokenizer": in_sequence("pretokenizers", cuts), "decoder": decoder}


def kmer_length(settings: Vocab, entries: Sequence[str]) -> int:
    lengths = Counter(map(len, entries))
    return settings.k or max(lengths, key=lambda length: (lengths[length], length), default=1)


def _kmers(k: int, entries: Sequence[str]) -> str:
    """What is left after the last k-mer is one word, or single letters if those are listed."""
    shorter = {len(entry) for entry in entries if len(entry) < k}
    return f"{_ANY}{{{k}}}|{_ANY}" if shorter == {1} else f"{_ANY}{{1,{k}}}"


def _lone_punctuation(entries: Sequence[str]) -> list[Json]:
    """BERT cuts at every punctuation mark, which would break C#4. Only marks that are entries
    by themselves, and part of no other, are cut off."""
    inside = {c for entry in entries if len(entry) > 1 for c in entry.removeprefix("##")}
    marks = [e for e in entries if len(e) == 1 and unicodedata.category(e)[0] in "PS"]
    lone = sorted(set(marks) - inside)
    return [isolating(f"[{_escaped(''.join(lone))}]")] if lone else []


def _longest_of(texts: list[str], depth: int = 0) -> str:
    """A pattern for the longest of the sorted texts. It is a trie, so matching does not slow
    down as the list grows."""
    if depth == _DEEPEST_GROUP:
        return "|".join(map(_escaped, sorted(texts, key=len, reverse=True)))
    branches = []
    for _, members in groupby(filter(None, texts), key=lambda text: text[0]):
        group = list(members)
        alike = takewhile(lambda pair: pair[0] == pair[1], zip(group[0], group[-1], strict=False))
        shared = "".join(character for character, _ in alike)
        rests = [text[len(shared) :] for text in group]
        tail = f"(?:{_longest_of(rests, depth + 1)})" if len(group) > 1 else ""
        branches.append(_escaped(shared) + tail)
    return "|".join(branches if texts[0] else [*branches, ""])


def _escaped(text: str) -> str:
    return "".join(
        "\\" + c if c in "\\^$.|?*+()[]{}-&" else c if c.isprintable() else f"\\x{{{ord(c):X}}}"
        for c in text
    )
