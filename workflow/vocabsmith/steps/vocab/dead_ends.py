"""Texts that the list can spell but a greedy match cannot: `a ab bc` on "abc"."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_MOST_TRIED = 20_000
_TRIED_FOR_EACH_OVERLAP = 5
_SHOWN = 3


def dead_end_notes(tokenizer: Tokenizer, entries: Sequence[str]) -> list[str]:
    """Name some texts on which taking the longest entry first is a dead end."""
    pairs = list(islice(_risky_pairs(entries, tokenizer.prefix), _MOST_TRIED))
    texts = [tokenizer.merged(first, second) for first, second in pairs]
    rows = Encoder.of(tokenizer).encode(texts) if texts else []
    stuck = {
        text: pair
        for text, pair, ids in zip(texts, pairs, rows, strict=True)
        if tokenizer.unknown_id in ids and tokenizer.unknown not in pair
    }
    if not stuck:
        return []
    examples = ", ".join(f"{text!r} ({' + '.join(stuck[text])})" for text in islice(stuck, _SHOWN))
    return [
        "Taking the longest entry first is a dead end for some texts that the list could spell, "
        f"such as {examples}. They get the unknown token. To avoid that, list every single "
        f"character{', also with ##' if tokenizer.prefix else ''}."
    ]


def _risky_pairs(entries: Sequence[str], prefix: str) -> Iterator[tuple[str, str]]:
    """Yield two entries in a row, where a longer entry takes the first and part of the second."""
    listed = set(entries)
    continuations = sorted(entry for entry in entries if entry.startswith(prefix))
    for longer in entries:
        if prefix and longer.startswith(prefix):
            continue
        for cut in range(1, len(longer)):
            if longer[:cut] not in listed:
                continue
            taken = prefix + longer[cut:]
            start = bisect_left(continuations, taken)
            for second in continuations[start : start + _TRIED_FOR_EACH_OVERLAP]:
                rest = second[len(taken) :]
                if second.startswith(taken) and rest and prefix + rest not in listed:
                    yield longer[:cut], second
