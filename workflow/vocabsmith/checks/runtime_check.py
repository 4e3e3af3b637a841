"""A tokenizer against the same tokenizer in another runtime, on the same texts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from vocabsmith.checks.check import AWKWARD_TEXTS, Check, ReportPart
from vocabsmith.errors import VocabsmithError
from vocabsmith.runtimes.importing import own_file
from vocabsmith.runtimes.runtime import Caveat, FileRuntime
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

Differs: TypeAlias = Callable[[Sequence[str]], list[bool]]
# Two programs' Unicode tables and patterns part on a few characters. More than this is a fault.
_RARE_SHARE, _RARE_TEXTS = 0.02, 2
_SOURCE_DIFFERS = "ordinary text, as the source does not split it as the base does"
_NOTICEABLE_SHARE = 0.001
_ROUNDS, _CUTS = 14, 6


@dataclass(frozen=True)
class Pair:
    """A tokenizer, and a file that should give its ids in a runtime."""

    tokenizer: Tokenizer
    runtime: FileRuntime
    file: Path
    renumbering: Sequence[int] = ()
    """By the file's id: the tokenizer's, where they are not meant to be the same."""

    def encode(self, texts: Sequence[str]) -> list[tuple[list[int], list[int]]]:
        """For each text: the tokenizer's ids, and the runtime's."""
        theirs = self.runtime.encode(self.file, texts, self.tokenizer) if texts else []
        if self.renumbering:
            theirs = [[self.renumbering[i] for i in row] for row in theirs]
        return list(zip(Encoder.of(self.tokenizer).encode(texts), theirs, strict=True))

    def outcome(self, ours: list[int], theirs: list[int]) -> Literal["same", "tie", "differs"]:
        return "same" if ours == theirs else "tie" if self._is_tie(ours, theirs) else "differs"

    def differs(self, texts: Sequence[str]) -> list[bool]:
        return [self.outcome(*both) == "differs" for both in self.encode(texts)]

    def _is_tie(self, first: list[int], second: list[int]) -> bool:
        """Whether Unigram scores two splits alike, as far as 32-bit sums can tell."""
        tokenizer = self.tokenizer
        if tokenizer.family != "Unigram" or not all(0 <= i < len(tokenizer) for i in second):
            return False
        one, other = ([tokenizer.tokens[i] for i in ids] for ids in (first, second))
        sums = (sum(tokenizer.scores.get(token, 0.0) for token in row) for row in (one, other))
        return "".join(one) == "".join(other) and math.isclose(*sums, rel_tol=2e-6)


def probe_texts(tokenizer: Tokenizer, held_out: Sequence[str]) -> list[str]:
    added = sorted(tokenizer.added_tokens)
    some = added[:: len(added) // 10 + 1]
    return [*AWKWARD_TEXTS, *(f"a{token}b {token} c" for token in some), *held_out]


def export_check(
    result: Pair,
    base: Tokenizer | None,
    of_base: Callable[[], Pair | None],
    held_out: Sequence[str],
    *,
    is_users: bool = False,
) -> ReportPart:
    """`of_base` gives the base in the runtime: a text that differs there too is excused. If
    vocabsmith wrote that file, it may have the same bug, so it excuses only a few. One that
    `is_users` excuses any number."""
    caveats = result.runtime.inherited(result.tokenizer, base)

    def excused(texts: Sequence[str]) -> list[bool]:
        pair = of_base() if texts else None
        return pair.differs(texts) if pair else [False] * len(texts)

    name, whose = f"export_{result.runtime.setting}", "the result's"
    return _verdict(name, whose, result, caveats, excused, held_out, is_limited=not is_users)


def import_check(folder: Path, base: Tokenizer, held_out: Sequence[str]) -> ReportPart:
    """Empty unless the tokenizer in `folder` came from another runtime's file."""
    if (found := own_file(folder)) is None:
        return ReportPart()
    runtime, file = found
    pair = Pair(base, runtime, file, [base.ids.get(name, -1) for name in runtime.own_order(file)])
    caveats = list(runtime.caveats(base))
    return _verdict(
        "import", "the base's", pair, caveats, lambda t: [True] * len(t), held_out, is_limited=True
    )


def _verdict(
    name: str,
    whose: str,
    pair: Pair,
    caveats: list[Caveat],
    excused: Differs,
    held_out: Sequence[str],
    *,
    is_limited: bool,
) -> ReportPart:
    """A text may differ if a caveat covers it, or if it is `excused`. With `is_limited`, only a
    few can be excused."""
    runtime, texts = pair.runtime, probe_texts(pair.tokenizer, held_out)
    if reason := runtime.absence():
        return ReportPart([Check.not_run(name, reason)])

    other_ids = f"{runtime.name} gives other ids than {whose}"

    def is_foreseen(text: str) -> bool:
        return any(caveat.applies(text) for caveat in caveats)

    try:
        encoded = pair.encode(texts)
        outcomes = [pair.outcome(*both) for both in encoded]
        differing = [
            text for text, found in zip(texts, outcomes, strict=True) if found == "differs"
        ]
        others = [text for text in differing if not is_foreseen(text)]
        is_rare = len(others) <= max(_RARE_TEXTS, _RARE_SHARE * len(texts))
        is_many = is_limited and not is_rare
        new = (
            others
            if is_many
            else [t for t, ok in zip(others, excused(others), strict=True) if not ok]
        )
        if new:

            def fails(tried: Sequence[str]) -> list[bool]:
                old = [False] * len(tried) if is_many else excused(tried)
                found = zip(tried, pair.differs(tried), old, strict=True)
                return [differs and not (ok or is_foreseen(text)) for text, differs, ok in found]

            detail = f"{other_ids} for {len(new):,} of {len(texts):,} texts."
            return ReportPart([Check.failure(name, len(texts), detail, _shortened(new, fails))])
        example = _shortened(differing, pair.differs) if differing else None
    except VocabsmithError as error:
        return ReportPart([Check.failure(name, len(texts), str(error))])
    counts = {"texts": len(texts), "same": outcomes.count("same"), "ties": outcomes.count("tie")}
    claim = f"{runtime.name} gives {whose} ids for {counts['same']:,} of {len(texts):,} texts."
    notes = []
    if counts["ties"]:
        claim += f" On {counts['ties']:,} it picks another split of the same score, to 32 bits."
        notes += _tie_notes(runtime, encoded, outcomes)
    if differing:

        def kinds(some: Sequence[str]) -> str:
            found = [caveat.where for caveat in caveats if any(map(caveat.applies, some))]
            other = "rare characters" if is_rare else _SOURCE_DIFFERS
            return "; ".join(found + [other] * any(text in others for text in some))

        origin = "" if name == "import" else ", whatever the steps"
        claim += f" The {len(differing):,} others are inherited{origin}: {kinds(differing)}."
        # Awkward strings are meant to be rare, so only the user's own text is worth a note.
        if own := [*{*differing} & {*held_out}]:
            notes.append(
                f"{other_ids} for {len(own):,} of {len(held_out):,} "
                f"sampled texts, and no step is the cause. It differs on {kinds(own)}."
            )
    figures = {**counts, "inherited": len(differing), "example": example}
    return ReportPart([Check.success(name, counts["same"], claim)], notes, figures)


def _tie_notes(
    runtime: FileRuntime, encoded: Sequence[tuple[list[int], list[int]]], outcomes: Sequence[str]
) -> list[str]:
    ties = (both for both, found in zip(encoded, outcomes, strict=True) if found == "tie")
    more = sum(len(theirs) - len(ours) for ours, theirs in ties)
    share = more / sum(len(ours) for ours, _ in encoded)
    return [
        f"{runtime.name} adds up scores in 32 bits, and so often misses a token that only just "
        f"beats its parts, as those from extend do. It needs {share:.1%} more tokens."
    ] * (share >= _NOTICEABLE_SHARE)


def _shortened(failing: Sequence[str], fails: Differs) -> str:
    """A start of the runtime costs more than a text does, so each round tries several cuts."""
    text = min(failing, key=len)
    for _ in range(_ROUNDS if len(text) > 40 else 0):
        step = len(text) // _CUTS + 1
        starts = range(0, len(text), step)
        tried = [
            *(text[i : i + 2 * step] for i in starts),
            *(text[:i] + text[i + step :] for i in starts),
        ]
        shorter = [
            t
            for t, found in zip(tried, fails(tried), strict=True)
            if found and 0 < len(t) < len(text)
        ]
        if not shorter:
            break
        text = min(shorter, key=len)
    return text
