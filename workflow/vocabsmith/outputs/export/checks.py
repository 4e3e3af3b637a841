"""A tokenizer against the same tokenizer in another runtime, on the same texts."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from vocabsmith.checks.check import AWKWARD_TEXTS, Check, ReportPart
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.export.importing import own_file
from vocabsmith.outputs.export.pieces import TAG
from vocabsmith.outputs.export.runtime import Caveat, FileRuntime, any_of
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import read_configs, tokenizer_files
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES
from vocabsmith.tokenizer.split_files import names_class
from vocabsmith.tokenizer.tokenizer import Tokenizer

Differs: TypeAlias = Callable[[Sequence[str]], list[bool]]
Outcome: TypeAlias = Literal["same", "tie", "near tie", "differs"]
# Two programs' Unicode tables and patterns part on a few characters. More than this is a fault.
_RARE_SHARE, _RARE_TEXTS = 0.02, 2
_SOURCE_DIFFERS = "ordinary text, as the source does not split it as the base does"
_NEAR_TIES = "tokens that only just beat their parts, as those from extend do"
_ROUNDING = 1e-5
"""Scores are stored to six decimals. A token from `extend` beats its parts by more than this."""
_PLAIN = re.compile(r"[ -;?-~\t\n]+")
"""Without a corpus, awkward strings that are as ordinary as this stand for the user's text."""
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

    def outcome(self, ours: list[int], theirs: list[int]) -> Outcome:
        """A near tie is a worse split that the runtime's 32-bit sums cannot tell from the best."""
        if ours == theirs:
            return "same"
        best, found = self._scores(ours, theirs)
        if math.isclose(best, found, abs_tol=_ROUNDING):
            return "tie"
        return "near tie" if math.isclose(best, found, rel_tol=2e-6) else "differs"

    def differs(self, texts: Sequence[str]) -> list[bool]:
        return [self.outcome(*both) == "differs" for both in self.encode(texts)]

    def _scores(self, first: list[int], second: list[int]) -> tuple[float, ...]:
        """Unigram's scores for two splits. NaN unless they are splits of the same text."""
        tokenizer = self.tokenizer
        if tokenizer.family != "Unigram" or not all(0 <= i < len(tokenizer) for i in second):
            return math.nan, math.nan
        one, other = ([tokenizer.tokens[i] for i in ids] for ids in (first, second))
        sums = (
            math.fsum(tokenizer.scores.get(token, 0.0) for token in row) for row in (one, other)
        )
        return tuple(sums) if "".join(one) == "".join(other) else (math.nan, math.nan)


def probe_texts(tokenizer: Tokenizer, held_out: Sequence[str]) -> list[str]:
    added = sorted(tokenizer.added_tokens)
    some = added[:: len(added) // 10 + 1]
    return [*dict.fromkeys([*AWKWARD_TEXTS, *(f"a{t}b {t} c" for t in some), *held_out])]


def export_check(
    result: Pair,
    base: Tokenizer | None,
    of_base: Callable[[], Pair | None],
    held_out: Sequence[str],
    limit: float,
    *,
    is_users: bool = False,
) -> ReportPart:
    """Test an export. At most the share `limit` of the user's texts may differ.

    `of_base` gives the base in the runtime, and an awkward string that differs there too is
    excused. If vocabsmith wrote that file, it may have the same bug, so it excuses only a few. One
    that `is_users` excuses any number.
    """
    caveats = result.runtime.inherited(result.tokenizer, base)

    def excused(texts: Sequence[str]) -> list[bool]:
        pair = of_base() if texts else None
        return pair.differs(texts) if pair else [False] * len(texts)

    name = f"export_{result.runtime.setting}"
    own = held_out or [text for text in AWKWARD_TEXTS if _PLAIN.fullmatch(text)]
    return _verdict(name, result, caveats, excused, own, limit, is_limited=not is_users)


def import_check(
    folder: Path, base: Tokenizer, held_out: Sequence[str], limit: float = 0
) -> ReportPart:
    """Empty unless the tokenizer in `folder` came from another runtime's file."""
    if (found := own_file(folder)) is None:
        return ReportPart()
    runtime, file = found
    pair = Pair(base, runtime, file, [base.ids.get(name, -1) for name in runtime.own_order(file)])
    # The file has the last word unless it is a conversion, or its users load it through a class.
    has_class = names_class(*read_configs(tokenizer_files(folder, "the base")))
    limit = max(limit, _RARE_SHARE) if runtime.trains_models and not has_class else 1
    caveats = list(runtime.caveats(base))
    return _verdict(
        "import", pair, caveats, lambda t: [True] * len(t), held_out, limit, is_limited=True
    )


def _verdict(
    name: str,
    pair: Pair,
    caveats: list[Caveat],
    excused: Differs,
    own: Sequence[str],
    limit: float,
    *,
    is_limited: bool,
) -> ReportPart:
    """First look for differences that nothing explains: those that no caveat covers, and that are
    not `excused`. With `is_limited`, only a few can be. Then hold the user's `own` texts to the
    limit, whatever the explanation."""
    runtime, texts = pair.runtime, probe_texts(pair.tokenizer, own)
    whose = "the base's" if name == "import" else "the result's"
    other_ids = f"{runtime.name} gives other ids than {whose}"
    spells_control = any_of(_control_tokens(pair.tokenizer))
    ordinary = {text for text in own if not spells_control(text)}

    def is_foreseen(text: str) -> bool:
        return any(caveat.applies(text) for caveat in caveats)

    if reason := runtime.absence():
        is_in_doubt = sum(map(is_foreseen, ordinary)) > limit * len(ordinary)
        reason += " It may give other ids for some of the sampled texts." * is_in_doubt
        return ReportPart([Check.not_run(name, reason, is_required=is_in_doubt)])
    try:
        outcomes = [pair.outcome(*both) for both in pair.encode(texts)]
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
        near = [text for text, found in zip(texts, outcomes, strict=True) if found == "near tie"]
        mismatched = [text for text in differing if text in ordinary]
        shown = mismatched or ([] if ordinary.intersection(near) else differing)
        example = _shortened(shown, pair.differs) if shown else None
    except VocabsmithError as error:
        return ReportPart([Check.failure(name, len(texts), str(error))])

    def kinds(some: Sequence[str]) -> str:
        found = [c.where for c in caveats if any(c.applies(t) for t in some if t not in near)]
        found += [_NEAR_TIES] * any(text in near for text in some)
        other = "rare characters" if is_rare else _SOURCE_DIFFERS
        return "; ".join(found + [other] * any(text in others for text in some))

    counts = {"texts": len(texts), "same": outcomes.count("same"), "ties": outcomes.count("tie")}
    mismatched += [text for text in near if text in ordinary]
    rate = len(mismatched) / max(len(ordinary), 1)
    figures = {**counts, "inherited": len(differing), "mismatch_rate": rate, "example": example}
    mismatch = (
        f"{other_ids} for {rate:.1%} of the sampled texts. It differs on {kinds(mismatched)}."
    )
    if rate > limit:
        advice = (
            f"To accept that, set checks: {{max_mismatch_rate: {math.ceil(rate * 100) / 100:g}}}."
        )
        failure = Check.failure(name, len(texts), f"{mismatch} {advice}", example)
        return ReportPart([failure], [], figures)
    claim = f"{runtime.name} gives {whose} ids for {counts['same']:,} of {len(texts):,} texts."
    if counts["ties"]:
        claim += f" On {counts['ties']:,} it picks another split of the same score."
    if rest := differing + near:
        claim += f" The {len(rest):,} others are known differences: {kinds(rest)}."
    return ReportPart(
        [Check.success(name, counts["same"], claim)], [mismatch] * bool(rate), figures
    )


def _control_tokens(tokenizer: Tokenizer) -> set[str]:
    """Whether a text that spells one of these means it is up to the runtime's caller."""
    tags = filter(TAG.fullmatch, tokenizer.added_tokens)
    return {*tokenizer.special_tokens, *tags, *(FALLBACK_BYTES.keys() & tokenizer.ids.keys())}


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
