"""Checks that a subset lost no text, and left the surviving tokens as they were."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from vocabsmith.checks.check import Check, check_texts
from vocabsmith.checks.edit_checks import reachability_check, round_trip_check, same_tokens_check
from vocabsmith.checks.file_checks import MODEL_UNKNOWN
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import Request
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.step_checks import CheckTexts, StepChecks
from vocabsmith.steps.subset.languages.word_lists import sample_texts
from vocabsmith.steps.subset.protection import HELD_OUT_CHARACTER
from vocabsmith.steps.subset.request import SubsetRequests
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.steps.subset.unknowns import NewUnknowns
from vocabsmith.tokenizer.chat import fixed_chat_texts, rendering_fault
from vocabsmith.tokenizer.spelling import is_placeholder


class SubsetChecks(StepChecks[Subset]):
    def checks(self, texts: CheckTexts) -> Iterator[Check]:
        asked, before, after = self.settings, self.before, self.after
        listed = {code: sample_texts(code) for code in asked.languages}
        texts = replace(texts, all=[*texts.all, *chain(*listed.values())])
        if after.tokenizer.byte_alphabet:
            yield round_trip_check(before, after, texts.all)
            # A base that lowers its text or drops spaces round-trips too little to tell.
            if before.tokenizer.unknown:
                yield self._new_unknowns().check(texts.all, 0)
        elif not self.loses_text():
            yield self._new_unknowns().corpus_check(texts, self.limits, listed)
        if asked.dropped == "replace":
            yield _replaced_words_check(after, texts.all)
        else:
            if asked.segmentation == "base":
                yield _surviving_words_check(before, after, texts.all)
            yield reachability_check(before, after)
            yield from _kept_text_checks(before, after, asked)
        if asked.ids == "keep":
            yield _kept_ids_check(before, after, texts.all)
        prompts = self.edit.step.constraints.following(before.tokenizer).prompts
        if prompts and asked.keeps_model:
            yield same_tokens_check(before, after, prompts, "fixed_prompts")

    def requests(self) -> Iterator[Request]:
        return iter(SubsetRequests(self))

    def metrics(self, texts: CheckTexts) -> Json:
        if self.before.tokenizer.byte_alphabet or not texts.held_out:
            return {}
        rates = {
            "rate": NewUnknowns(self.before, self.after).rate(texts.held_out),
            "rate_with_training_characters_only": self._new_unknowns().rate(texts.held_out),
        }
        return {"new_unknowns": rates}

    def loses_text(self) -> bool:
        result = self.after.tokenizer
        letters = (token.removeprefix(result.prefix) for token in self.settings.drop_tokens)
        is_closed = self.is_closed or result.family == "WordLevel"
        return not result.byte_alphabet and (is_closed or 1 in map(len, letters))

    def changed_settings(self) -> set[str]:
        return set() if self.settings.keeps_model else {MODEL_UNKNOWN}

    def _new_unknowns(self) -> NewUnknowns:
        """Judge the result without the characters that stayed only for the held-out text."""
        extra = frozenset(t for t, reason in self.reasons.items() if reason == HELD_OUT_CHARACTER)
        return NewUnknowns(self.before, self.after, extra)


def _kept_text_checks(
    before: ReloadedTokenizer, after: ReloadedTokenizer, settings: Subset
) -> list[Check]:
    """Check that the texts in `keep`, and the fixed parts of chat prompts, keep their tokens."""
    groups = {
        "kept_texts": settings.keep,
        "chat_template": fixed_chat_texts(before.tokenizer.config),
    }

    def lost(some: Sequence[str]) -> list[bool]:
        return [not after.tokenizer.ids.keys() >= set(tokens) for tokens in before.tokens(some)]

    checks = [
        same_tokens_check(before, after, texts, name)
        if settings.segmentation == "base"
        else check_texts(name, texts, lost, "The tokens of each text tried stay.", "lost a token.")
        for name, texts in groups.items()
        if texts
    ]
    if (fault := rendering_fault(before.tokenizer.config)) and checks[-1].passed:
        checks[-1] = Check.not_run("chat_template", f"{fault.rstrip('.')}. Its own text is kept.")
    return checks


def _surviving_words_check(
    before: ReloadedTokenizer, after: ReloadedTokenizer, texts: Sequence[str]
) -> Check:
    name, survivors = "surviving_words", after.tokenizer.ids.keys() - {before.tokenizer.unknown}
    words = list(before.word_counts(texts))
    expected = {
        word: tokens
        for word, tokens in zip(words, before.word_tokens(words), strict=True)
        if survivors.issuperset(tokens)
    }
    found = after.word_tokens(list(expected))
    changed = [
        word for word, tokens in zip(expected, found, strict=True) if tokens != expected[word]
    ]
    if changed:
        detail = f"{len(changed):,} words split differently, though all their tokens survive."
        example = before.tokenizer.readable(min(changed, key=len))
        return Check.failure(name, len(expected), detail, example)
    # Whole texts also go through the front end.
    intact = [
        t
        for t, tokens in zip(texts, before.tokens(texts), strict=True)
        if survivors.issuperset(tokens)
    ]
    if (whole := same_tokens_check(before, after, intact, name)).passed is False:
        return whole
    return Check.success(
        name, len(expected), "Each word tried whose tokens all survive splits as before."
    )


def _replaced_words_check(after: ReloadedTokenizer, texts: Sequence[str]) -> Check:
    tokenizer, words = after.tokenizer, list(after.word_counts(texts))
    wrong = [
        word
        for word, tokens in zip(words, after.word_tokens(words), strict=True)
        if tokens != [word if word in tokenizer.ids else tokenizer.unknown]
    ]
    if wrong:
        detail = f"{len(wrong):,} words give neither their own token nor the replacement."
        example = tokenizer.readable(min(wrong, key=len))
        return Check.failure("replaced_words", len(words), detail, example)
    claim = "Each word tried gives its own token, or the replacement."
    return Check.success("replaced_words", len(words), claim)


def _kept_ids_check(
    before: ReloadedTokenizer, after: ReloadedTokenizer, texts: Sequence[str]
) -> Check:
    name, old, new = "kept_ids", before.tokenizer, after.tokenizer
    if len(old) != len(new):
        detail = f"The length went from {len(old):,} to {len(new):,}."
        return Check.failure(name, len(old), detail)
    for was, now in zip(old.tokens, new.tokens, strict=True):
        if now != was and not is_placeholder(now):
            detail = f"Id {old.ids[was]:,} was {was!r}, and is now {now!r}."
            return Check.failure(name, len(old), detail, old.readable(was))
    dropped = set(new.dropped_ids)
    spellings = [old.readable_at(i) for i in new.dropped_ids]
    placeholders = [new.tokens[i] for i in new.dropped_ids[:100]]
    return check_texts(
        name,
        [*texts, *spellings, *placeholders],
        lambda some: [not dropped.isdisjoint(row) for row in after.ids(some)],
        "No surviving id moved, and no text tried gives a dropped id.",
        "give a dropped id.",
    )
