"""A subset's settings, read back from what is left."""

import hashlib
import heapq
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import regex

from vocabsmith.checks.request import Reading
from vocabsmith.checks.subject import Edit
from vocabsmith.config.subset import AMOUNTS, Subset
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.steps.constraints import find_tokens
from vocabsmith.steps.subset.exclusion import banned_tokens, foreign_tokens
from vocabsmith.steps.subset.growth import text_length
from vocabsmith.steps.subset.protection import INTERMEDIATE
from vocabsmith.steps.subset.replacement import replacement_tokens
from vocabsmith.steps.subset.savings import token_savings, whole_word_counts
from vocabsmith.steps.subset.selection import CHOSEN
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

# With fewer places to fill, a good choice can cover less text than a poor one.
_LEAST_ROOM = 30


def subset_readings(edit: Edit, settings: Subset) -> Iterator[Reading]:
    base, result = edit.before.tokenizer, edit.after.tokenizer
    for token in find_tokens(base, settings.keep_tokens, "keep_tokens"):
        yield "keep_tokens", token in result.ids, f"{base.readable(token)!r} is gone"
    for token in find_tokens(base, settings.drop_tokens, "drop_tokens"):
        yield "drop_tokens", token not in result.ids, f"{base.readable(token)!r} is still there"
    yield "ids", settings.ids == "keep" or not result.dropped_ids, "some ids are out of use"
    if settings.dropped == "replace":
        forms = replacement_tokens(base, settings)
        is_met = result.family == "WordLevel" and result.unknown in forms
        yield "dropped", is_met, f"the {result.family} model puts in {result.unknown!r}"
    if settings.segmentation == "shortest":
        yield "segmentation", result.family in ("Unigram", "WordLevel"), f"it is {result.family}"
    excluded = _excluded(base, settings)
    survivors = [token for token in result.tokens if not is_placeholder(token)]
    chosen = [token for token in survivors if edit.reasons.get(token, "frequent") in CHOSEN]
    dropped = [
        t for t in base.tokens if not (t in result.ids or t in excluded or is_placeholder(t))
    ]
    if settings.scripts:
        yield from _script_readings(edit, settings, chosen)
    if settings.by == "random" and settings.given("size", "fraction"):
        yield from _seed_readings(result, settings.seed, chosen, dropped)
    size = settings.size or round((settings.fraction or 0) * (len(base) - len(base.dropped_ids)))
    if settings.given("size", "fraction") and isinstance(size, int):
        # It may be short only if nothing else may stay, and long only if all of it has to.
        is_met = len(survivors) == size or not (dropped if len(survivors) < size else chosen)
        yield settings.given("size", "fraction")[0], is_met, f"{len(survivors):,} tokens stayed"
    if settings.needs_corpus:
        yield from _count_readings(edit, settings, chosen, dropped)


def _excluded(base: Tokenizer, settings: Subset) -> set[str]:
    if not (settings.drop_tokens or settings.scripts):
        return set()
    has_merges = not settings.given("dropped", "segmentation")
    tree = MergeTree(base if has_merges else replace(base, merges=()))
    return banned_tokens(base, settings, tree) | foreign_tokens(base, settings.scripts, tree)


def _script_readings(edit: Edit, settings: Subset, chosen: list[str]) -> Iterator[Reading]:
    """Judged letter by letter, and not by `foreign_tokens`, which made the choice."""
    base, result = edit.before.tokenizer, edit.after.tokenizer
    named = "".join(rf"\p{{scx={script}}}" for script in settings.scripts)
    other_letter = regex.compile(rf"(?![{named}\p{{Common}}\p{{Inherited}}])\p{{L}}")

    def text(token: str) -> str:
        # A stray byte becomes a surrogate, which is no letter and has no script.
        return base.token_bytes(token.removesuffix(base.suffix)).decode(errors="surrogateescape")

    strays = [base.readable(t) for t in chosen if other_letter.search(text(t))]
    yield "scripts", not strays, f"tokens such as {strays[:3]} stayed"
    if not settings.given(*AMOUNTS, "drop_tokens"):
        native = regex.compile(rf"[{named} -@]+")
        gone = (t for t in base.tokens if t not in result.ids and not is_placeholder(t))
        lost = [base.readable(t) for t in gone if native.fullmatch(text(t))]
        yield "scripts", not lost, f"tokens such as {lost[:3]} went"


def _seed_readings(
    result: Tokenizer, seed: int, chosen: list[str], dropped: list[str]
) -> Iterator[Reading]:
    """A seed gives the same tokens in every release, so its draw is stated a second time here."""

    def draw(token: str) -> bytes:
        return hashlib.blake2b(f"{seed} {token}".encode(), digest_size=8).digest()

    if len(chosen) >= _LEAST_ROOM:
        first = heapq.nsmallest(len(chosen) // 3, [*chosen, *dropped], key=draw)
        gone = sum(token not in result.ids for token in first)
        yield "seed", gone <= len(first) / 4, f"{gone:,} of the first {len(first):,} drawn went"


def _count_readings(
    edit: Edit, settings: Subset, chosen: list[str], dropped: list[str]
) -> Iterator[Reading]:
    """`dropped` could have stayed, and `chosen` could have gone."""
    if edit.frequencies is None or edit.words is None:
        return
    base, frequencies = edit.before.tokenizer, edit.frequencies
    total = int(frequencies.sum())
    if settings.dropped == "replace":
        words = edit.words()
        frequencies, total = whole_word_counts(base, words), int(words["count"].to_numpy().sum())
    count = dict(zip(base.tokens, frequencies.tolist(), strict=True))
    kept, lost = [count[token] for token in chosen], [count[token] for token in dropped]
    if least := settings.min_count:
        is_met = max(lost, default=0) < least <= min(kept, default=least)
        yield "min_count", is_met, f"the line between kept and dropped tokens is not at {least:,}"
    elif settings.max_growth is not None:
        yield from _growth_readings(edit, edit.words(), settings.max_growth, chosen)
    elif settings.coverage:
        covered = sum(count.get(token, 0) for token in edit.after.tokenizer.tokens)
        is_enough = covered >= settings.coverage * total or not any(lost)
        parts = sum(count[t] for t, why in edit.reasons.items() if why == INTERMEDIATE)
        is_spare = bool(kept) and covered - parts - min(kept) >= settings.coverage * total
        yield "coverage", is_enough and not is_spare, f"it is {covered / max(total, 1):.2%}"
    elif len(chosen) >= _LEAST_ROOM:
        # A few common tokens may cost more room than they save, since their parts come too.
        ranked = sorted([*chosen, *dropped], key=count.__getitem__, reverse=True)
        # While places are few, most of them go to such parts.
        sure = len(chosen) // (3 if len(chosen) >= 10 * _LEAST_ROOM else 6)
        commonest = [token for token in ranked[:sure] if count[token]]
        gone = sum(token not in edit.after.tokenizer.ids for token in commonest)
        yield "by", gone <= len(commonest) / 4, f"{gone:,} of the {len(commonest):,} commonest went"


def _growth_readings(
    edit: Edit, words: pa.Table, limit: float, chosen: list[str]
) -> Iterator[Reading]:
    result, before = edit.after.tokenizer, max(text_length(edit.before.tokenizer, words), 1)
    frequencies = token_frequencies(result, words)
    growth = int(frequencies.sum()) / before - 1
    yield "max_growth", growth <= limit, f"the text is {growth:.2%} longer"
    # Choosing again would only repeat the step. But a tenth fewer tokens must be too few.
    spare = len(result) // 10 - len(result.dropped_ids) // 10
    if _LEAST_ROOM <= spare < len(chosen):
        savings = token_savings(result, frequencies, MergeTree(result))
        gone = set(sorted(chosen, key=lambda token: savings.get(token, 0))[:spare])
        growth = text_length(result, words, result.ids.keys() - gone) / before - 1
        yield "max_growth", growth > limit, f"{spare:,} fewer tokens would do, at {growth:.2%}"
