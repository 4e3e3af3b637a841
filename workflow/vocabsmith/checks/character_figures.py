"""Measure the characters that a tokenizer cuts apart, and those that it loses."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from vocabsmith.checks.reloaded import ReloadedTokenizer

_FURTHER_SPACE = re.compile(r"(?<=\s)\s")


def split_share(reloaded: ReloadedTokenizer, texts: Sequence[str]) -> float:
    """Return the share of characters whose bytes lie in more than one token."""
    tokenizer = reloaded.tokenizer
    if not tokenizer.byte_alphabet:
        return 0.0
    ids = np.fromiter(chain.from_iterable(reloaded.ids(texts)), np.int64)
    starts_inside, has_start = np.zeros((2, len(tokenizer)), bool)
    for token_id in np.unique(ids).tolist():
        continues = [byte >> 6 == 2 for byte in tokenizer.token_bytes(tokenizer.tokens[token_id])]
        starts_inside[token_id], has_start[token_id] = any(continues[:1]), not all(continues)
    # Only a character's first cut follows a token in which a character starts.
    split = np.count_nonzero(starts_inside[ids[1:]] & has_start[ids[:-1]])
    return int(split) / max(sum(map(len, texts)), 1)


def lost_share(reloaded: ReloadedTokenizer, texts: Sequence[str]) -> float:
    """Return the share of characters that decoding does not bring back.

    These are unknown, replaced or deleted ones, capitals, accents, and whitespace beyond the first
    of each run.
    """
    changed = [t for t, same in zip(texts, reloaded.round_trips(texts), strict=True) if not same]
    tokenizer = reloaded.tokenizer
    unknown = tokenizer.unknown_id
    # The replacement is an ordinary word, and where the text has that word, nothing is lost.
    own = tokenizer.readable(tokenizer.unknown or "").strip()
    rows = [[i for i in row if i != unknown] for row in reloaded.ids(changed)]
    lost = 0
    for text, decoded in zip(changed, reloaded.encoder.decode(rows), strict=True):
        restored = f"{decoded} {own * text.split().count(own)}".strip(" ")
        lost += (_characters(text) - _characters(restored)).total()
    return min(lost / max(sum(map(len, texts)), 1), 1.0)


def _characters(text: str) -> Counter[str]:
    """Count characters. A compatibility form, such as a full-width comma, is its plain one."""
    counts = Counter("".join(unicodedata.normalize("NFKC", text).split()))
    counts[" "] = len(_FURTHER_SPACE.findall(text.strip()))
    return counts
