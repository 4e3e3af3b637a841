"""What a subset's settings prescribe: the tokens that stay and go, and bounds on the rest."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import regex

from vocabsmith.checks.request import Between, Request
from vocabsmith.counting.frequencies import Frequencies, token_frequencies
from vocabsmith.steps.constraints import find_tokens
from vocabsmith.steps.step_checks import StepChecks
from vocabsmith.steps.subset.exclusion import banned_tokens, foreign_tokens
from vocabsmith.steps.subset.growth import text_length
from vocabsmith.steps.subset.languages.word_lists import spellings, unspaced_share, word_frequencies
from vocabsmith.steps.subset.protection import INTERMEDIATE, CorpusCounts
from vocabsmith.steps.subset.replacement import replacement_tokens
from vocabsmith.steps.subset.savings import occurrences, token_savings
from vocabsmith.steps.subset.selection import CHOSEN, shuffled
from vocabsmith.steps.subset.settings import AMOUNTS, Subset
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.spelling import is_placeholder

# With fewer places to fill, a good choice can cover less text than a poor one.
_LEAST_ROOM = 30
_COMMON_WORDS, _PLACES_PER_SURE_TOKEN = 1000, 25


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
        words, frequencies = self.edit.words, self.edit.frequencies
        yield from map(self._language, asked.languages)
        if asked.languages and asked.given("coverage", "max_growth"):
            from vocabsmith.steps.subset.languages.counts import with_languages

            corpus = (
                CorpusCounts(words(), frequencies) if words and frequencies is not None else None
            )
            blended = with_languages(base, asked.languages, corpus)
            yield from self._by_counts(lambda: blended.words, blended.frequencies)
        elif asked.needs_corpus and words and frequencies is not None:
            yield from self._by_counts(words, frequencies)
        elif words and frequencies is not None and asked.languages:
            commonest = np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]
            yield self._first_kept("by", commonest.tolist())

    def _language(self, code: str) -> Request:
        """State that the tokens of a language's commonest words stay."""
        space = "" if self.base.adds_leading_space or unspaced_share(code) > 0.5 else " "
        words = list(islice(word_frequencies(code), _COMMON_WORDS))
        spell, _ = max(spellings(code), key=lambda way: way[1])
        rows = Encoder.of(self.base).encode([space + spell(word) for word in words])
        if self.settings.dropped == "replace":
            rows = [row for row in rows if len(row) == 1]
        return self._first_kept("languages", list(chain(*rows)), f" for {code}")

    def _first_kept(self, setting: str, ids: list[int], whose: str = "") -> Request:
        """State that the first of these stay, however the lists and the corpus were weighed."""
        free = {*self.chosen, *self.dropped}
        tokens = dict.fromkeys(t for i in ids if (t := self.base.tokens[i]) in free)
        sure = len(self.chosen) // (_PLACES_PER_SURE_TOKEN * (len(self.settings.languages) + 1))
        return self._mostly_kept(setting, list(tokens)[:sure], whose)

    def _by_counts(self, words: Callable[[], pa.Table], counted: Frequencies) -> Iterator[Request]:
        asked, chosen = self.settings, self.chosen
        frequencies, total = occurrences(self.base, asked, counted, words)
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

    def _mostly_kept(self, setting: str, first: list[str], whose: str = "") -> Request:
        """State that most of these stay. A few may not fit, since their parts have to come too."""
        gone = sum(token not in self.result.ids for token in first)
        what = f"the number that went of the first {len(first):,} in that order{whose}"
        return Request(setting, what, Between(most=len(first) // 4), gone)
