"""Checks that `subset` and `reorder` changed only what they promise to."""

from collections.abc import Sequence

from vocabsmith.checks.check import Check
from vocabsmith.checks.findings import standalone_tokens, unreachable_tokens
from vocabsmith.checks.subject import Subject, check_texts
from vocabsmith.config.subset import Subset
from vocabsmith.tokenizer.chat import fixed_chat_texts
from vocabsmith.tokenizer.spelling import is_placeholder


def same_tokens_check(
    before: Subject, after: Subject, texts: Sequence[str], name: str = "same_tokens"
) -> Check:
    def failures(some: Sequence[str]) -> list[bool]:
        return [a != b for a, b in zip(before.tokens(some), after.tokens(some), strict=True)]

    return check_texts(
        name, texts, failures, "Each text gives the same tokens as before.", "give other tokens."
    )


def kept_text_checks(before: Subject, after: Subject, settings: Subset) -> list[Check]:
    """The texts in `keep`, and the fixed parts of chat prompts."""
    if settings.dropped == "replace":
        return []
    groups = {
        "kept_texts": settings.keep,
        "chat_template": fixed_chat_texts(before.tokenizer.config),
    }

    def lost(some: Sequence[str]) -> list[bool]:
        return [not after.tokenizer.ids.keys() >= set(tokens) for tokens in before.tokens(some)]

    return [
        same_tokens_check(before, after, texts, name)
        if settings.segmentation == "base"
        else check_texts(name, texts, lost, "Each text's tokens stay.", "lost a token.")
        for name, texts in groups.items()
        if texts
    ]


def surviving_words_check(before: Subject, after: Subject, texts: Sequence[str]) -> Check:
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
        name, len(expected), "Each word whose tokens all survive splits as before."
    )


def replaced_words_check(after: Subject, texts: Sequence[str]) -> Check:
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
    claim = "Each word gives its own token, or the replacement."
    return Check.success("replaced_words", len(words), claim)


def reachability_check(before: Subject, after: Subject) -> Check:
    old, new = before.tokenizer, after.tokenizer
    survivors = [token for token in standalone_tokens(new) if token in old.ids]
    unreachable = unreachable_tokens(new, after.word_encoder, survivors)
    already = set(unreachable_tokens(old, before.word_encoder, unreachable))
    samples = len(survivors) - len(already)
    if lost := [token for token in unreachable if token not in already]:
        detail = f"{len(lost):,} surviving tokens no longer encode to themselves."
        return Check.failure("reachable", samples, detail, new.readable(min(lost, key=len)))
    claim = "Each surviving token that encoded to itself still does."
    return Check.success("reachable", samples, claim)


def kept_ids_check(before: Subject, after: Subject, texts: Sequence[str]) -> Check:
    name, old, new = "kept_ids", before.tokenizer, after.tokenizer
    if len(old) != len(new):
        detail = f"The length went from {len(old):,} to {len(new):,}."
        return Check.failure(name, len(old), detail)
    for was, now in zip(old.tokens, new.tokens, strict=True):
        if now != was and not is_placeholder(now):
            detail = f"Id {old.ids[was]:,} was {was!r}, and is now {now!r}."
            return Check.failure(name, len(old), detail, old.readable(was))
    dropped = set(new.dropped_ids)
    spellings = [old.readable(old.tokens[i]) for i in new.dropped_ids]
    placeholders = [new.tokens[i] for i in new.dropped_ids[:100]]
    return check_texts(
        name,
        [*texts, *spellings, *placeholders],
        lambda some: [not dropped.isdisjoint(row) for row in after.ids(some)],
        "No surviving id moved, and no text gives a dropped id.",
        "give a dropped id.",
    )
