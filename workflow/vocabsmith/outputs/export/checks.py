"""Compare a tokenizer with its file in another runtime, on the same texts."""

import math
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Literal, Self, TypeAlias

from vocabsmith.checks.check import AWKWARD_TEXTS, Check, ReportPart
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.export.runtime import Caveat, FileRuntime, any_of, file_runtimes
from vocabsmith.outputs.export.scored_pieces import TAG
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES
from vocabsmith.tokenizer.tokenizer import Tokenizer

Match: TypeAlias = Literal["same", "tie", "near tie", "differs"]
"""A near tie is a worse Unigram split that a runtime's 32-bit sums cannot tell from the best."""
_Filter: TypeAlias = Callable[[Sequence[str]], list[str]]
# Two programs' Unicode tables and patterns part on a few characters. More than this is a fault.
_RARE_SHARE, _RARE_TEXTS = 0.02, 2
_SOURCE_DIFFERS = "ordinary text, as the source does not split it as the base does"
_NEAR_TIES = "tokens that only just beat their parts, as those from extend do"
_ROUNDING = 1e-5
"""Scores are stored to six decimals. A token from `extend` beats its parts by more than this."""
_PLAIN = re.compile(r"[ -;?-~\t\n]+")
"""Without a corpus, awkward strings that are as ordinary as this stand for the user's text."""
_ROUNDS, _CUTS = 14, 6


def match(tokenizer: Tokenizer, ours: list[int], theirs: list[int]) -> Match:
    """Compare the tokenizer's ids for a text with a runtime's."""
    if ours == theirs:
        return "same"
    if tokenizer.family != "Unigram" or not all(0 <= i < len(tokenizer) for i in theirs):
        return "differs"
    splits = [[tokenizer.tokens[i] for i in ids] for ids in (ours, theirs)]
    if "".join(splits[0]) != "".join(splits[1]):
        return "differs"
    best, found = (math.fsum(tokenizer.scores.get(t, 0.0) for t in split) for split in splits)
    if math.isclose(best, found, abs_tol=_ROUNDING):
        return "tie"
    return "near tie" if math.isclose(best, found, rel_tol=2e-6) else "differs"


@dataclass(frozen=True)
class RuntimeFile:
    """A file that should give a tokenizer's ids in a runtime."""

    tokenizer: Tokenizer
    runtime: FileRuntime
    file: Path
    renumbering: Sequence[int] = ()
    """By the file's id: the tokenizer's, where they are not meant to be the same."""

    @classmethod
    def write(cls, tokenizer: Tokenizer, runtime: FileRuntime, folder: Path) -> Self:
        runtime.write(tokenizer, folder)
        return cls(tokenizer, runtime, folder / runtime.files[0])

    def matches(self, texts: Sequence[str]) -> list[Match]:
        theirs = self.runtime.encode(self.file, texts, self.tokenizer) if texts else []
        if self.renumbering:
            theirs = [[self.renumbering[i] for i in row] for row in theirs]
        ours = Encoder.of(self.tokenizer).encode(texts)
        return [match(self.tokenizer, *both) for both in zip(ours, theirs, strict=True)]

    def differing(self, texts: Sequence[str]) -> list[str]:
        return list(compress(texts, (found == "differs" for found in self.matches(texts))))


def export_check(
    export: RuntimeFile,
    base: Tokenizer | None,
    held_out: Sequence[str],
    limit: float,
    source: Path | None = None,
) -> ReportPart:
    """Check an export's ids. At most the share `limit` of the user's texts may differ.

    An awkward string is excused if the base differs on it too. The user's `source`, which holds
    the base, excuses any number. Without one the base is exported here, perhaps with the same bug,
    so it excuses only a few.
    """
    runtime = export.runtime
    with tempfile.TemporaryDirectory() as scratch:

        @cache
        def of_base() -> RuntimeFile | None:
            if base and source:
                return RuntimeFile(base, runtime, source)
            if base and not runtime.refusal(base, base):
                return RuntimeFile.write(base, runtime, Path(scratch))
            return None

        def unexcused(texts: Sequence[str]) -> list[str]:
            excused = set(old.differing(texts)) if texts and (old := of_base()) else set()
            return [text for text in texts if text not in excused]

        name, caveats = f"export_{runtime.setting}", runtime.inherited(export.tokenizer, base)
        own = held_out or [text for text in AWKWARD_TEXTS if _PLAIN.fullmatch(text)]
        return _compare(name, export, caveats, unexcused, own, limit, excuses_many=bool(source))


def import_check(
    own: Path, base: Tokenizer, held_out: Sequence[str], limit: float, has_class: bool
) -> ReportPart:
    """Check an imported tokenizer against the runtime's file in the folder `own`."""
    (runtime,) = (one for one in file_runtimes() if (own / one.files[0]).is_file())
    file = own / runtime.files[0]
    renumbering = [base.ids.get(name, -1) for name in runtime.own_order(file)]
    # The file has the last word unless it is a conversion, or its users load it through a class.
    limit = max(limit, _RARE_SHARE) if runtime.trains_models and not has_class else 1
    imported, caveats = RuntimeFile(base, runtime, file, renumbering), list(runtime.caveats(base))
    return _compare("import", imported, caveats, lambda texts: [], held_out, limit)


def _compare(
    name: str,
    saved: RuntimeFile,
    caveats: list[Caveat],
    unexcused: _Filter,
    own: Sequence[str],
    limit: float,
    *,
    excuses_many: bool = False,
) -> ReportPart:
    """Fail on a difference that has neither a caveat nor an excuse. Then hold the user's `own`
    texts to the limit, whatever the explanation."""
    runtime, added = saved.runtime, sorted(saved.tokenizer.added_tokens)
    with_added = (f"a{token}b {token} c" for token in added[:: len(added) // 10 + 1])
    texts = list(dict.fromkeys([*AWKWARD_TEXTS, *with_added, *own]))
    whose = "the base's" if name == "import" else "the result's"
    other_ids = f"{runtime.name} gives other ids than {whose}"
    spells_control = any_of(_control_tokens(saved.tokenizer))
    ordinary = {text for text in own if not spells_control(text)}

    def has_caveat(text: str) -> bool:
        return any(caveat.applies(text) for caveat in caveats)

    if reason := runtime.absence():
        is_in_doubt = sum(map(has_caveat, ordinary)) > limit * len(ordinary)
        reason += " It may give other ids for some of the sampled texts." * is_in_doubt
        return ReportPart([Check.not_run(name, reason, is_required=is_in_doubt)])
    try:
        matches = saved.matches(texts)
        differing = list(compress(texts, (found == "differs" for found in matches)))
        near = list(compress(texts, (found == "near tie" for found in matches)))
        others = [text for text in differing if not has_caveat(text)]
        is_rare = len(others) <= max(_RARE_TEXTS, _RARE_SHARE * len(texts))

        def unexplained(some: Sequence[str]) -> list[str]:
            left = [text for text in some if not has_caveat(text)]
            return unexcused(left) if is_rare or excuses_many else left

        if new := unexplained(others):
            shortest = _shortened(new, lambda tried: unexplained(saved.differing(tried)))
            detail = f"{other_ids} for {len(new):,} of {len(texts):,} texts."
            return ReportPart([Check.failure(name, len(texts), detail, shortest)])
        mismatched = [text for text in differing if text in ordinary]
        shown = mismatched or ([] if ordinary.intersection(near) else differing)
        example = _shortened(shown, saved.differing) if shown else None
    except VocabsmithError as error:
        return ReportPart([Check.failure(name, len(texts), str(error))])

    def kinds(some: Sequence[str]) -> str:
        found = [c.where for c in caveats if any(c.applies(t) for t in some if t not in near)]
        found += [_NEAR_TIES] * any(text in near for text in some)
        other = "rare characters" if is_rare else _SOURCE_DIFFERS
        return "; ".join(found + [other] * any(text in others for text in some))

    counts = {"texts": len(texts), "same": matches.count("same"), "ties": matches.count("tie")}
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
    """Return the tokens that a runtime's caller may or may not let a text spell."""
    tags = filter(TAG.fullmatch, tokenizer.added_tokens)
    return {*tokenizer.special_tokens, *tags, *(FALLBACK_BYTES.keys() & tokenizer.ids.keys())}


def _shortened(failing: Sequence[str], failing_among: _Filter) -> str:
    """Cut down a failing text. A runtime is slow to start, so each round tries several cuts."""
    text = min(failing, key=len)
    for _ in range(_ROUNDS if len(text) > 40 else 0):
        step = len(text) // _CUTS + 1
        starts = range(0, len(text), step)
        tried = [
            *(text[i : i + 2 * step] for i in starts),
            *(text[:i] + text[i + step :] for i in starts),
        ]
        shorter = [t for t in failing_among(tried) if 0 < len(t) < len(text)]
        if not shorter:
            break
        text = min(shorter, key=len)
    return text
