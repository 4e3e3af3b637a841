"""The job that reads a mix's parallel texts: the same content in each member's language."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, compress, pairwise
from operator import not_
from pathlib import Path

import numpy as np

from vocabsmith.corpus.shards import Shard
from vocabsmith.corpus.unseen import training_text, without_copies
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import write_record
from vocabsmith.tokenizer.control_tokens import QUOTE

# A longer text says no more about a language, and every entry has to encode it.
_MOST_CHARACTERS = 1_000_000
_HELD_OUT_EVERY, _LONGEST_RUN = 5, 10
_LEAST_UNSEEN, _ENOUGH_TO_TELL = 0.2, 50


@dataclass(frozen=True)
class ParallelRows:
    texts: list[list[str]]
    """The rows of each language."""
    is_training_text: bool


def read_parallel(
    mix: str,
    names: list[str],
    shard_counts: list[int],
    shards: list[Shard],
    whole: Path,
    steering: Path,
    held_out: Path,
) -> None:
    """Write the first rows of each corpus in `names`: all of them, and in two parts.

    `fair` goes by the `steering` part, so its result is measured on the other. The rows to measure
    on leave out the training text. `shards` are those of `names`, and then those of the members.
    """
    corpora = [shards[start:stop] for start, stop in pairwise([0, *accumulate(shard_counts)])]
    own, members = corpora[: len(names)], corpora[len(names) :]
    rows = _aligned(f"corpora.{mix}.parallel", names, own)
    # Neighbouring rows are often alike, so they are held out in runs.
    run = min(max(len(rows) // (_HELD_OUT_EVERY * _LONGEST_RUN), 1), _LONGEST_RUN)
    aside = [(at // run + 1) % _HELD_OUT_EVERY == 0 for at in range(len(rows))]
    texts = list(chain.from_iterable(rows))
    unseen = set(without_copies(texts, chain.from_iterable(map(training_text, members))))

    def write(target: Path, chosen: list[tuple[str, ...]], *, is_measured: bool) -> None:
        fresh = list(filter(unseen.issuperset, chosen))
        is_seen = len(fresh) < _LEAST_UNSEEN * len(chosen)
        chosen = fresh if is_measured and not is_seen else chosen
        by_language = [[row[at] for row in chosen] for at in range(len(names))]
        write_record(target, ParallelRows(by_language, is_seen))

    write(whole, rows, is_measured=True)
    write(held_out, list(compress(rows, aside)), is_measured=True)
    write(steering, list(compress(rows, map(not_, aside))), is_measured=False)


def _aligned(label: str, names: list[str], corpora: list[list[Shard]]) -> list[tuple[str, ...]]:
    """Return the first rows, each in every language. Raise if they cannot be the same content."""
    lengths = [sum(1 for _ in _rows(some)) for some in corpora]
    fault = f"{label} needs the same content in each language, row for row, but"
    advice = "Remove the rows that some lack. Empty rows and lines do not count."
    if len(set(lengths)) > 1 or not lengths[0]:
        found = ", ".join(f"{name} has {n:,}" for name, n in zip(names, lengths, strict=True))
        raise VocabsmithError(f"{fault} {found}. {advice}")
    rows, size = [], 0
    for row in zip(*map(_rows, corpora), strict=True):
        rows.append(row)
        if (size := size + max(map(len, row))) >= _MOST_CHARACTERS:
            break
    # A long row is long in every language, which shows when rows have slipped.
    first, *others = np.log([list(map(len, row)) for row in rows]).T
    for name, other in zip(names[1:], others, strict=True):
        gaps = [np.var(first - np.roll(other, shift)) for shift in (0, -3, -2, -1, 1, 2, 3)]
        if len(rows) >= _ENOUGH_TO_TELL and min(gaps) < gaps[0] / 2:
            raise VocabsmithError(
                f"{fault} those of {name} have slipped against {names[0]}. {advice}"
            )
    return rows


def _rows(shards: list[Shard]) -> Iterator[str]:
    """Yield the documents. A plain file's are its lines, since passages end elsewhere in each."""
    for shard in shards:
        for batch in shard.read("train"):
            for text in batch["text"].to_pylist():
                rows = text.split("\n") if shard.listing.has_passages else [text]
                yield from (row.replace(QUOTE, "") for row in rows if row.strip())
