"""Byte-pair encoding: merge the commonest pair of neighbours, again and again."""

from collections import deque
from collections.abc import Generator, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from vocabsmith.learning.fairness import Balance
from vocabsmith.learning.limits import Limits
from vocabsmith.learning.pairs import Pairs
from vocabsmith.learning.ranking import best_pairs
from vocabsmith.learning.sequences import Sequences
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES, is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer


class Merge(NamedTuple):
    left: str
    right: str
    occurrences: int


def learn_merges(
    sequences: Sequences, tokenizer: Tokenizer, limits: Limits
) -> Generator[Merge, None, None]:
    """Yield merges for as long as they are asked for. Each makes one token that `tokenizer` lacks.

    They come in the order of `tokenizers`' trainer, unless the sequences have parts to be fair to.
    """
    pairs, names = Pairs(sequences), list(sequences.names)
    taken = {*tokenizer.tokens, *names}
    if tokenizer.model.get("byte_fallback"):
        taken |= FALLBACK_BYTES.keys()
    if balance := Balance(sequences, pairs) if sequences.part_ends else None:
        ranked = balance.neediest_pairs()
    else:
        # Unless words are counted by document, no pair occurs more often than its count says.
        can_stop = (sequences.weights[sequences.ends] >= sequences.occurrences).all()
        least = limits.min_count if can_stop else 1
        ranked = best_pairs(pairs, lambda first, last: pairs.counts[first:last], least)
    prefix = tokenizer.prefix
    for negated_score, left, right, pair in ranked:
        token = tokenizer.merged(names[left], names[right])
        # The start of the word "##x" would read as a piece that continues a word.
        mimics_prefix = token.startswith(prefix) and not names[left].startswith(prefix)
        is_barred = mimics_prefix or token in taken or is_placeholder(token)
        if is_barred or not (pairs.is_common(pair, limits) and limits.allows(token, tokenizer)):
            pairs.counts[pair] = 0
            continue
        yield Merge(names[left], names[right], -negated_score)
        names.append(token)
        taken.add(token)
        places = pairs.merge(pair)
        if balance:
            balance.merged(places)


def best_additions(
    merges: Iterator[Merge], characters: Mapping[str, int], limit: int
) -> list[list[str]]:
    """Up to `limit` new tokens, best first, each as [left, right] or [character].

    `characters` are those without a token so far, with their counts. One comes in when a merge
    needs it, or when it saves as many byte tokens as that merge saves tokens. So any start of the
    list is a working vocabulary, and one list serves every size.
    """
    additions = []
    with progress_bar("Learning", total=limit, unit=" tokens") as bar:
        for addition in islice(_interleaved(merges, characters), limit):
            additions.append(addition)
            bar.update()
    return additions


def _interleaved(merges: Iterator[Merge], characters: Mapping[str, int]) -> Iterator[list[str]]:
    savings = {name: count * max(1, len(name.encode()) - 1) for name, count in characters.items()}
    waiting = deque(sorted(savings, key=lambda name: (-savings[name], name)))
    missing = set(savings)
    for left, right, occurrences in merges:
        due = []
        while waiting and savings[waiting[0]] >= occurrences:
            due.append(waiting.popleft())
        for name in (*due, left, right):
            if name in missing:
                missing.remove(name)
                yield [name]
        yield [left, right]
    yield from ([name] for name in waiting if name in missing)
