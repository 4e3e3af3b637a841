"""Texts that may show a difference. Few natural texts tell two neighbouring merges apart, so most
of these are built from what differs in the files."""

import random
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, product, zip_longest

from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.inspection.diff.side import Side
from vocabsmith.tokenizer.components import parts

# The most that one way of building texts contributes.
_MOST = 60_000
_MOST_SUSPECTS = 300
_KINDS = "asA1 \n\r\t'.é中"
_CONTEXTS = ("{}", " {}", "{} ", "a{}", "{}a", "a {} a", "1{}", "{}1", "\n{}\n", "{0}{0}")
# WordPiece takes the longest start of a word, so a later piece needs a start that it cannot join.
_STARTS = "aqzx0ʒж"
# Each first byte of a character, with a second that it allows.
_LEADS = (b"", b"\xc3", b"\xd0", b"\xe4", b"\xe4\xb8", b"\xf1", b"\xf0\x9f", b"\xf0\x9f\x98")
_ENDS = (b"", *(byte * count for byte in (b"\xa0", b"\x80") for count in (1, 2, 3)))


@dataclass(frozen=True)
class Suspects:
    """What differs between two tokenizers."""

    tokens: list[tuple[Side, str]]
    """Tokens that one lacks, or that have other ids, scores, flags or merges."""
    merges: list[tuple[str, str]]
    front_end: bool
    """Whether the pipeline differs before or in the model."""


def rounds(a: Side, b: Side, suspects: Suspects) -> Iterator[Iterable[str]]:
    """Yield groups of texts, the shortest and likeliest first. Each is built when it is read."""
    yield map(chr, range(0x21, 0x7F))
    yield chain(map(chr, range(0x100)), _characters(a, b))
    yield chain(AWKWARD_TEXTS, _short_strings(), _pattern_texts(a, b))
    yield _token_texts(suspects.tokens)
    yield islice(
        _added_token_texts(suspects.tokens if not suspects.front_end else _added(a, b)), _MOST
    )
    yield islice(_texts(_competing_merges(a, b, suspects.merges)), _MOST)
    yield islice(_in_contexts(suspects.tokens), _MOST)
    if suspects.front_end:
        # What normalizers most often change.
        yield (c for c in map(chr, range(0x3400)) if unicodedata.decomposition(c) or c.lower() != c)


def last_rounds(a: Side, b: Side, suspects: Suspects) -> Iterator[Iterable[str]]:
    """Yield larger groups of texts, for when `rounds` has found nothing."""
    odd = list(dict.fromkeys(side.text_bytes(token) for side, token in suspects.tokens))
    odd += sorted(word.encode() for word in _pattern_words(a) ^ _pattern_words(b))
    pieces = list(dict.fromkeys(side.text_bytes(token) for side in (a, b) for token in side.ids))
    if suspects.front_end:
        yield _lines(_all_characters(), " ")
    overlaps = list(_overlaps(odd, pieces))
    yield _texts(overlaps)
    # The commonest tokens come first.
    pairs = ((s + piece, piece + s) for piece in pieces for s in odd)
    yield islice(_texts(chain.from_iterable(pairs)), _MOST)
    yield _texts(_mixtures(odd + overlaps, pieces))
    # A word that the model would otherwise look up whole, or a rule that needs a neighbour.
    yield _lines(_texts(pieces), " ")
    if suspects.front_end:
        yield _lines(_texts(pieces), "")
        yield _lines((f"a{c}a {c}{c}1" for c in _all_characters()), " ")


def _characters(a: Side, b: Side) -> Iterator[str]:
    for side in (a, b):
        if side.tokenizer.is_byte_level:
            yield from _texts(bytes([byte]) for byte in range(0x80, 0x100))
        else:
            yield from sorted(set("".join(side.ids)))
    # Whatever the vocabularies hold, one of these is likely to be unknown.
    yield from "\u0800\ua66e\U00013000\U0010fffd"


def _all_characters() -> Iterator[str]:
    """Yield every assigned character, but only a sample of the ideographs, which behave alike."""
    for point in chain(range(0x34000), range(0xE0000, 0xE0200)):
        character = chr(point)
        is_assigned = unicodedata.category(character) not in ("Cn", "Co", "Cs")
        if is_assigned and not (point % 16 and "UNIFIED" in unicodedata.name(character, "")):
            yield character


def _short_strings() -> Iterator[str]:
    """Yield mixes and runs of each kind of character, which split patterns tell apart."""
    yield from ("".join(kinds) for size in (2, 3) for kinds in product(_KINDS, repeat=size))
    yield from (kind * size for kind in _KINDS for size in range(4, 34))


def _pattern_texts(a: Side, b: Side) -> Iterator[str]:
    for side in (a, b):
        if longest := side.options.get("max_input_chars_per_word"):
            yield "a" * (min(longest, 10_000) + 1)
        for word in _pattern_words(side):
            yield from (context.format(word) for context in _CONTEXTS)


def _pattern_words(side: Side) -> set[str]:
    """Return the plain text in a tokenizer's patterns, such as each alternative of 's|'t|'re."""
    words: set[str] = set()
    for part in parts(side.tokenizer.normalizer) + parts(side.tokenizer.pre_tokenizer):
        for kind, pattern in part.get("pattern", {}).items():
            plain = re.split(r"\(\?\w*:|[|()^$*+?]", pattern) if kind == "Regex" else []
            words.update([re.sub(r"\\(\W)", r"\1", word) for word in plain if word] or [pattern])
    return words | {word.upper() for word in words}


def _added(a: Side, b: Side) -> list[tuple[Side, str]]:
    return [(side, token.content) for side in (a, b) for token in side.tokenizer.added]


def _token_texts(tokens: list[tuple[Side, str]]) -> Iterator[str]:
    for text in _texts(side.text_bytes(token) for side, token in tokens):
        yield from (text, text.strip())


def _added_token_texts(tokens: list[tuple[Side, str]]) -> Iterator[str]:
    """Yield each added token with other neighbours and spellings, which its flags decide on."""
    for side, token in tokens:
        if token in side.tokenizer.added_tokens:
            wide = "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in token)
            decomposed = unicodedata.normalize("NFD", token)
            yield from (context.format(token) for context in _CONTEXTS)
            yield from (token.lower(), token.upper(), wide, decomposed, f"{token[0]}\0{token[1:]}")


def _in_contexts(tokens: list[tuple[Side, str]]) -> Iterator[str]:
    for text in _texts(side.text_bytes(token) for side, token in tokens):
        yield from (context.format(text) for context in _CONTEXTS)
        yield from (start + text for start in _STARTS)


def _competing_merges(a: Side, b: Side, merges: list[tuple[str, str]]) -> Iterator[bytes]:
    """Yield texts in which swapped merges want the same token: xyz, for x y and y z."""
    if not merges:
        return
    wanting = defaultdict(list)
    for merge in a.ranks | b.ranks:
        wanting[merge[0], 0].append(merge)
        wanting[merge[1], 1].append(merge)
    never, join = len(a.ranks) + len(b.ranks), a.tokenizer.merged

    def is_swapped(one: tuple[str, str], other: tuple[str, str]) -> bool:
        ours, theirs = (s.ranks.get(one, never) < s.ranks.get(other, never) for s in (a, b))
        return ours != theirs

    for merge in merges[:_MOST]:
        left, right = merge
        tokens = [join(join(*merge), m[1]) for m in wanting[right, 0] if is_swapped(merge, m)]
        tokens += [join(m[0], join(*merge)) for m in wanting[left, 1] if is_swapped(merge, m)]
        for text in map(a.text_bytes, tokens):
            # With `ignore_merges`, a word that is a token never meets the merges.
            yield from (text, b"q" + text, text + b"q")


def _overlaps(suspects: list[bytes], pieces: list[bytes]) -> Iterator[bytes]:
    """Yield texts in which another token holds a suspect, or shares its start or its end."""
    forwards, backwards = sorted(pieces), sorted(piece[::-1] for piece in pieces)
    chosen = suspects[:_MOST_SUSPECTS]
    for suspect in chosen:
        groups: list[Iterable[bytes]] = [[piece for piece in pieces if suspect in piece]]
        for cut in range(1, len(suspect)):
            head, tail = suspect[:cut], suspect[cut:]
            groups.append([head + piece for piece in _starting(tail, forwards)])
            groups.append([piece[::-1] + tail for piece in _starting(head[::-1], backwards)])
        # A few of each kind, where there are too many.
        mixed = filter(None, chain.from_iterable(zip_longest(*groups)))
        yield from islice(mixed, _MOST // len(chosen))


def _starting(start: bytes, ordered: list[bytes]) -> list[bytes]:
    # No UTF-8 has the byte FF.
    return ordered[bisect_left(ordered, start) : bisect_left(ordered, start + b"\xff")]


def _mixtures(suspects: list[bytes], pieces: list[bytes]) -> Iterator[bytes]:
    """Yield suspects between random common tokens. A score matters only among some neighbours."""
    choose, common = random.Random(0).choice, pieces[:2000]
    for _ in range(min(_MOST // 6, 200 * len(suspects))):
        middle = choose(common) + choose(suspects) + choose(common)
        yield from (middle, middle + choose(suspects))


def _texts(pieces: Iterable[bytes]) -> Iterator[str]:
    """Decode each piece, completing any character that it starts or ends inside."""
    for piece in pieces:
        for lead, end in product(_LEADS, _ENDS):
            try:
                yield (lead + piece + end).decode()
            except UnicodeDecodeError:
                continue
            break


def _lines(texts: Iterable[str], separator: str) -> Iterator[str]:
    """Join many texts into one, which is cheaper to encode."""
    texts = iter(texts)
    while batch := list(islice(texts, 16)):
        yield separator.join(batch)
