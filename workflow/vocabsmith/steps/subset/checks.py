"""Checks that a subset lost no text, and left the surviving tokens as they were."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from vocabsmith.checks.check import Check, check_texts, shortest_failure
from vocabsmith.checks.edit_checks import reachability_check, round_trip_check, same_tokens_check
from vocabsmith.checks.subject import Edit, Probes, Subject
from vocabsmith.config.subset import Subset
from vocabsmith.steps.subset.protection import HELD_OUT_CHARACTER
from vocabsmith.tokenizer.chat import fixed_chat_texts, rendering_fault
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer


def loss_checks(edit: Edit, probes: Probes) -> Iterator[Check]:
    if not edit.after.tokenizer.byte_alphabet:
        yield _unknown_rate_check(edit, probes)
        return
    yield round_trip_check(edit.before, edit.after, probes.texts)
    # A base that lowers its text or drops spaces round-trips too little to tell.
    if edit.before.tokenizer.unknown:
        yield _new_unknowns_check(edit, probes.texts, 0)


def _unknown_rate_check(edit: Edit, probes: Probes) -> Check:
    """The verdict on the corpus, or on the worst member of its mix."""
    limit, corpora = probes.limits.max_new_unknown_rate, probes.by_corpus
    is_required = bool(probes.limits.given("max_new_unknown_rate")) and limit < 1
    if not (corpora or is_required):
        check = _new_unknowns_check(edit, [text for text in probes.texts if text.isascii()], limit)
        return replace(check, detail=f"{check.detail} Only a few ASCII strings were tried.")
    checks = []
    for name, texts in corpora.items():
        check = _new_unknowns_check(edit, texts, limit)
        checks.append(replace(check, detail=f"On {name}: " * (len(corpora) > 1) + check.detail))
    if failed := [check for check in checks if check.passed is False]:
        return failed[0]
    if probes.seen or not corpora:
        lacking = f"{', '.join(probes.seen)} has" if probes.seen else "there is"
        reason = f"{lacking} no held-out text, and the subset keeps every character that it saw."
        advice = " Give it more text, or other text as its holdout, for max_new_unknown_rate."
        return Check.not_run("new_unknowns", reason + advice * is_required, is_required=is_required)
    detail = " ".join(check.detail for check in checks)
    return Check.success("new_unknowns", len(probes.held_out), detail)


def survivor_checks(edit: Edit, settings: Subset, texts: Sequence[str]) -> Iterator[Check]:
    before, after = edit.before, edit.after
    if settings.dropped == "replace":
        yield _replaced_words_check(after, texts)
    else:
        if settings.segmentation == "base":
            yield _surviving_words_check(before, after, texts)
        yield reachability_check(before, after)
        yield from _kept_text_checks(before, after, settings)
    if settings.ids == "keep":
        yield _kept_ids_check(before, after, texts)


def unknown_rates(edit: Edit, texts: Sequence[str]) -> dict[str, float]:
    """New unknowns per token of the base: as it is, and had only the training text's characters
    been protected."""
    tokens = max(sum(map(len, edit.before.ids(texts))), 1)
    unaided = _unaided(edit)
    return {
        name: sum(_new_unknowns(edit, texts, result, rows)) / tokens
        for name, result, rows in (
            ("rate", edit.after.tokenizer, edit.after.ids(texts)),
            ("rate_with_training_characters_only", unaided[0], unaided[1](texts)),
        )
    }


def _unaided(edit: Edit) -> tuple[Tokenizer, Callable[[Sequence[str]], list[list[int]]]]:
    """The result without the tokens that stayed only for the held-out text, and its encoder."""
    result = edit.after.tokenizer
    if not (extra := {t for t, reason in edit.reasons.items() if reason == HELD_OUT_CHARACTER}):
        return result, edit.after.ids
    narrower = result.with_tokens(token for token in result.tokens if token not in extra)
    return narrower, Encoder.of(narrower).encode


def _new_unknowns(
    edit: Edit, texts: Sequence[str], result: Tokenizer, rows: list[list[int]]
) -> list[int]:
    """Per text, how many more `result` has in `rows` than the tokenizer before the edit."""

    def losses(tokenizer: Tokenizer, row: list[int]) -> int:
        if tokenizer.unknown is not None:
            return row.count(tokenizer.ids[tokenizer.unknown])
        # Without an unknown token, BPE deletes the characters that it lacks.
        return -sum(len(tokenizer.tokens[token_id]) for token_id in row)

    pairs = zip(edit.before.ids(texts), rows, strict=True)
    return [max(losses(result, new) - losses(edit.before.tokenizer, old), 0) for old, new in pairs]


def _new_unknowns_check(edit: Edit, texts: Sequence[str], limit: float) -> Check:
    result, encode = _unaided(edit)

    def gains(some: Sequence[str]) -> list[int]:
        return _new_unknowns(edit, some, result, encode(some))

    gained, tokens = gains(texts), sum(map(len, edit.before.ids(texts)))
    detail = f"{sum(gained):,} new unknowns in {tokens:,} tokens; the limit is {limit:.3%}."
    if any(gained) and result is not edit.after.tokenizer:
        detail += " That counts the characters which were kept only for the held-out text."
    if sum(gained) / max(tokens, 1) <= limit:
        return Check.success("new_unknowns", len(texts), detail)
    failing = [text for text, gain in zip(texts, gained, strict=True) if gain]
    example = shortest_failure(failing, lambda text: gains([text])[0] > 0)
    advice = (
        " Add more such text to the corpus, keep more tokens, or name the characters in "
        "subset.keep. To accept the loss, raise checks.max_new_unknown_rate."
    )
    return Check.failure("new_unknowns", len(texts), detail + advice, example)


def _kept_text_checks(before: Subject, after: Subject, settings: Subset) -> list[Check]:
    """The texts in `keep`, and the fixed parts of chat prompts."""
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


def _surviving_words_check(before: Subject, after: Subject, texts: Sequence[str]) -> Check:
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


def _replaced_words_check(after: Subject, texts: Sequence[str]) -> Check:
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


def _kept_ids_check(before: Subject, after: Subject, texts: Sequence[str]) -> Check:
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
