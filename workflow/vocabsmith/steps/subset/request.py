"""What a subset's settings prescribe: the tokens that stay and go, and bounds on the rest."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import regex

from vocabsmith.checks.request import Between, Request
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.steps.constraints import find_tokens
from vocabsmith.steps.step_checks import StepChecks
from vocabsmith.steps.subset.exclusion import banned_tokens, foreign_tokens
from vocabsmith.steps.subset.growth import text_length
from vocabsmith.steps.subset.protection import INTERMEDIATE
from vocabsmith.steps.subset.replacement import replacement_tokens
from vocabsmith.steps.subset.savings import occurrences, token_savings
from vocabsmith.steps.subset.selection import CHOSEN, shuffled
from vocabsmith.steps.subset.settings import AMOUNTS, Subset
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.spelling import is_placeholder

# With fewer places to fill, a good choice can cover less text than a poor one.
_LEAST_ROOM = 30


class SubsetRequests:
    """Judges the choice that a subset made, without making it again."""

    def __init__(self, step: StepChecks[Subset]) -> None:
        self.settings, self.edit, self.reasons = step.settings, step.edit, step.reasons
        self.base, self.result = step.before.tokenizer, step.after.tokenizer
        self.survivors = [token for token in self.result.tokens if not is_placeholder(token)]
        self.chosen = [t for t in self.survivors if self.reasons.get(t, "frequent") in CHOSEN]
        """The tokens that stayed, and could have gone."""
        self.gone = [t for t in self.base.tokens if not (t in self.result.ids or is_placeholder(t))]
        excluded = self._excluded()
        self.dropped = [token for token in self.gone if token not in excluded]
        """The tokens that went, and could have stayed."""

    def __iter__(self) -> Iterator[Request]:
        asked, base, result = self.settings, self.base, self.result
        for setting, stays in (("keep_tokens", True), ("drop_tokens", False)):
            named = find_tokens(base, getattr(asked, setting), setting)
            yield self._fates(setting, dict.fromkeys(named, stays))
        unused = Between(most=math.inf if asked.ids == "keep" else 0)
        yield Request("ids", "the number of unused ids", unused, len(result.dropped_ids))
        if asked.dropped == "replace":
            yield Request("dropped", "the model", "WordLevel", result.family)
            forms = replacement_tokens(base, asked)
            wanted = result.unknown if result.unknown in forms else forms[0]
            yield Request("dropped", "the replacement", wanted, result.unknown)
        if asked.segmentation == "shortest":
            wanted = "WordLevel" if base.family == "WordLevel" else "Unigram"
            yield Request("segmentation", "the model", wanted, result.family)
        if asked.scripts:
            yield from self._scripts()
        if setting := "".join(asked.given("size", "fraction")):
            # It may be short only if nothing else may stay, and long only if all of it has to.
            size = asked.size_of(len(base) - len(base.dropped_ids)) or 0
            sizes = Between(size if self.dropped else 0, size if self.chosen else math.inf)
            yield Request(setting, "the number of tokens", sizes, len(self.survivors))
        if asked.by == "random" and len(self.chosen) >= _LEAST_ROOM:
            order = shuffled([*self.chosen, *self.dropped], asked.seed)
            yield self._mostly_kept("seed", order[: len(self.chosen) // 3])
        if asked.needs_corpus:
            yield from self._by_counts()

    def _by_counts(self) -> Iterator[Request]:
        asked, words, chosen = self.settings, self.edit.words, self.chosen
        if self.edit.frequencies is None or words is None:
            return
        frequencies, total = occurrences(self.base, asked, self.edit.frequencies, words)
        count = dict(zip(self.base.tokens, frequencies.tolist(), strict=True))
        if least := asked.min_count:
            yield self._fates("min_count", {t: count[t] >= least for t in chosen + self.dropped})
        elif asked.max_growth is not None:
            yield from self._growth(words(), asked.max_growth)
        elif asked.coverage:
            # It has to be reached, and not be reached without the last token that was chosen.
            goal, rarest = asked.coverage * total, min(map(count.__getitem__, chosen), default=None)
            parts = sum(count[token] for token, why in self.reasons.items() if why == INTERMEDIATE)
            most = math.inf if rarest is None else math.ceil(goal) - 1 + parts + rarest
            bounds = Between(goal if any(map(count.get, self.dropped)) else 0, most)
            covered = sum(count.get(token, 0) for token in self.survivors)
            yield Request("coverage", "the number of the corpus's tokens covered", bounds, covered)
        elif len(chosen) >= _LEAST_ROOM:
            ranked = sorted(chosen + self.dropped, key=count.__getitem__, reverse=True)
            # While places are few, most of them go to the parts of common tokens.
            sure = len(chosen) // (3 if len(chosen) >= 10 * _LEAST_ROOM else 6)
            yield self._mostly_kept("by", list(filter(count.get, ranked[:sure])))

    def _growth(self, words: pa.Table, limit: float) -> Iterator[Request]:
        """State that the text is within the limit, and would not be with a tenth fewer tokens."""
        result, before = self.result, max(text_length(self.base, words), 1)
        frequencies = token_frequencies(result, words)
        growth = int(frequencies.sum()) / before - 1
        yield Request("max_growth", "the text's growth", Between(most=limit), growth)
        spare = len(result) // 10 - len(result.dropped_ids) // 10
        if _LEAST_ROOM <= spare < len(self.chosen):
            savings = token_savings(result, frequencies, MergeTree(result))
            least_useful = sorted(self.chosen, key=lambda token: savings.get(token, 0))[:spare]
            growth = text_length(result, words, result.ids.keys() - least_useful) / before - 1
            beyond = Between(least=math.nextafter(limit, math.inf))
            yield Request("max_growth", f"the growth with {spare:,} fewer tokens", beyond, growth)

    def _scripts(self) -> Iterator[Request]:
        """Judge tokens letter by letter, and not by `foreign_tokens`, which made the choice."""
        named = "".join(rf"\p{{scx={script}}}" for script in self.settings.scripts)
        foreign = regex.compile(rf"(?![{named}\p{{Common}}\p{{Inherited}}])\p{{L}}").search
        native = regex.compile(rf"[{named} -@]+").fullmatch

        def text(token: str) -> str:
            # A stray byte becomes a surrogate, which is no letter and has no script.
            data = self.base.token_bytes(token.removesuffix(self.base.suffix))
            return data.decode(errors="surrogateescape")

        strays = list(filter(foreign, map(text, self.chosen)))
        yield Request("scripts", "the list of other scripts' tokens that stayed", [], strays)
        if not self.settings.given(*AMOUNTS, "drop_tokens"):
            lost = list(filter(native, map(text, self.gone)))
            yield Request("scripts", "the list of their own tokens that went", [], lost)

    def _excluded(self) -> set[str]:
        asked, base = self.settings, self.base
        if not (asked.drop_tokens or asked.scripts):
            return set()
        tree = MergeTree(base if asked.keeps_model else replace(base, merges=()))
        return banned_tokens(base, asked, tree) | foreign_tokens(base, asked.scripts, tree)

    def _fates(self, setting: str, stays: dict[str, bool]) -> Request:
        """State of each of these tokens whether it stays."""
        wanted = {token: "kept" if is_kept else None for token, is_kept in stays.items()}
        return Request(setting, "{!r}", wanted, dict.fromkeys(self.survivors, "kept"))

    def _mostly_kept(self, setting: str, first: list[str]) -> Request:
        """State that most of these stay. A few may not fit, since their parts have to come too."""
        gone = sum(token not in self.result.ids for token in first)
        what = f"the number that went of the first {len(first):,} in that order"
        return Request(setting, what, Between(most=len(first) // 4), gone)
