"""Measure and check the unknown tokens that a subset adds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from vocabsmith.checks.check import Check, shortest_failure
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.config.entry import Checks
from vocabsmith.steps.step_checks import CheckTexts
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NAME = "new_unknowns"


@dataclass(frozen=True)
class NewUnknowns:
    """Counts the unknown tokens that `after` gives and `before` did not."""

    before: ReloadedTokenizer
    after: ReloadedTokenizer
    left_out: frozenset[str] = frozenset()
    """Tokens of `after` to do without: those that stayed only for the held-out text."""

    def rate(self, texts: Sequence[str]) -> float:
        """Return the new unknowns for each token that the texts had before."""
        return sum(self._per_text(texts)) / max(sum(map(len, self.before.ids(texts))), 1)

    def check(self, texts: Sequence[str], limit: float) -> Check:
        gained, tokens = self._per_text(texts), sum(map(len, self.before.ids(texts)))
        detail = f"{sum(gained):,} new unknowns in {tokens:,} tokens; the limit is {limit:.3%}."
        if any(gained) and self.left_out:
            detail += " That counts the characters which were kept only for the held-out text."
        if sum(gained) / max(tokens, 1) <= limit:
            return Check.success(_NAME, len(texts), detail)
        failing = [text for text, gain in zip(texts, gained, strict=True) if gain]
        example = shortest_failure(failing, lambda text: self._per_text([text])[0] > 0)
        advice = (
            " Add more such text to the corpus, keep more tokens, or name the characters in "
            "subset.keep. To accept the loss, raise checks.max_new_unknown_rate."
        )
        return Check.failure(_NAME, len(texts), detail + advice, example)

    def corpus_check(
        self, texts: CheckTexts, limits: Checks, listed: Mapping[str, list[str]]
    ) -> Check:
        """Hold the corpus, or each member of its mix, to `max_new_unknown_rate`.

        So are the words that are `listed` for each language.
        """
        limit, corpora = limits.max_new_unknown_rate, texts.by_corpus
        for code, words in listed.items():
            if not (check := self.check(words, limit)).passed:
                return replace(check, detail=f"On the word list of {code}: {check.detail}")
        is_required = bool(limits.given("max_new_unknown_rate")) and limit < 1
        if listed and not (corpora or is_required):
            check = self.check(list(chain(*listed.values())), limit)
            detail = f"{check.detail} Only words from the lists were tried, and no real text."
            return replace(check, detail=detail)
        if not (corpora or is_required):
            check = self.check([text for text in texts.all if text.isascii()], limit)
            return replace(check, detail=f"{check.detail} Only a few ASCII strings were tried.")
        details = []
        for name, sample in corpora.items():
            check = self.check(sample, limit)
            details.append(f"On {name}: " * (len(corpora) > 1) + check.detail)
            if check.passed is False:
                return replace(check, detail=details[-1])
        if corpora and not texts.seen:
            return Check.success(_NAME, len(texts.held_out), " ".join(details))
        lacking = f"{', '.join(texts.seen)} has" if texts.seen else "there is"
        reason = f"{lacking} no held-out text, and the subset keeps every character that it saw."
        advice = " Give it more text, or other text as its holdout, for max_new_unknown_rate."
        return Check.not_run(_NAME, reason + advice * is_required, is_required=is_required)

    @cached_property
    def _judged(self) -> tuple[Tokenizer, Callable[[Sequence[str]], list[list[int]]]]:
        """`after` without the tokens left out, and the function that encodes with it."""
        result = self.after.tokenizer
        if not self.left_out:
            return result, self.after.ids
        narrower = result.with_tokens(t for t in result.tokens if t not in self.left_out)
        return narrower, Encoder.of(narrower).encode

    def _per_text(self, texts: Sequence[str]) -> list[int]:
        base, (result, encode) = self.before.tokenizer, self._judged
        pairs = zip(self.before.ids(texts), encode(texts), strict=True)
        return [max(_losses(result, new) - _losses(base, old), 0) for old, new in pairs]


def _losses(tokenizer: Tokenizer, row: list[int]) -> int:
    if tokenizer.unknown is not None:
        return row.count(tokenizer.ids[tokenizer.unknown])
    # Without an unknown token, BPE deletes the characters that it lacks.
    return -sum(len(tokenizer.tokens[token_id]) for token_id in row)
