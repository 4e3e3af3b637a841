"""The job that reads a mix's parallel texts: the same content in each member's language."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from vocabsmith.corpus.shards import Shard
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import write_record
from vocabsmith.tokenizer.control_tokens import QUOTE

# A longer text says no more about a language, and every entry has to encode it.
_MOST_CHARACTERS = 1_000_000
_HELD_OUT_EVERY, _LONGEST_RUN = 5, 10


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

    `fair` goes by the `steering` part, so its result is measured on the other.
    """
    own = [shards[start:stop] for start, stop in pairwise([0, *accumulate(shard_counts)])]
    lengths = [sum(1 for _ in _rows(some)) for some in own]
    if len(set(lengths)) > 1 or not lengths[0]:
        found = ", ".join(f"{name} has {n:,}" for name, n in zip(names, lengths, strict=True))
        raise VocabsmithError(
            f"corpora.{mix}.parallel needs the same content in each language, row for row, but "
            f"{found}. Remove the rows that some lack. Empty rows and lines do not count."
        )
    rows, size = [], 0
    for row in zip(*map(_rows, own), strict=True):
        rows.append(row)
        if (size := size + max(map(len, row))) >= _MOST_CHARACTERS:
            break
    # Neighbouring rows are often alike, so they are held out in runs.
    run = min(max(len(rows) // (_HELD_OUT_EVERY * _LONGEST_RUN), 1), _LONGEST_RUN)
    is_held_out = [(at // run + 1) % _HELD_OUT_EVERY == 0 for at in range(len(rows))]
    for target, wanted in ((whole, (True, False)), (steering, (False,)), (held_out, (True,))):
        chosen = [row for row, is_out in zip(rows, is_held_out, strict=True) if is_out in wanted]
        write_record(target, [[row[at] for row in chosen] for at in range(len(names))])


def _rows(shards: list[Shard]) -> Iterator[str]:
    """Yield the documents. A plain file's are its lines, since passages end elsewhere in each."""
    for shard in shards:
        for batch in shard.read("train"):
            for text in batch["text"].to_pylist():
                rows = text.split("\n") if shard.listing.has_passages else [text]
                yield from (row.replace(QUOTE, "") for row in rows if row.strip())
