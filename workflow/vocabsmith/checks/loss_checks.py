"""Checks that no text is lost."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from vocabsmith.checks.check import Check
from vocabsmith.checks.shrinking import shortest_failure
from vocabsmith.checks.subject import Edit, Subject, check_texts
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.saving import save_tokenizer


def round_trip_check(before: Subject, after: Subject, texts: Sequence[str]) -> Check:
    def failures(some: Sequence[str]) -> list[bool]:
        pairs = zip(some, after.round_trips(some), strict=True)
        return [not is_whole and before.round_trips([text])[0] for text, is_whole in pairs]

    eligible = [
        text for text, ok in zip(texts, before.round_trips(texts), strict=True) if ok and text
    ]
    return check_texts(
        "round_trip",
        eligible,
        failures,
        "Each text that could be encoded and decoded to itself still can.",
        "no longer decode to themselves.",
    )


def trained_round_trip_check(result: Subject, texts: Sequence[str]) -> Check:
    """With no base, the reference is the same pipeline spelling everything in bytes."""
    tokenizer = result.tokenizer
    wanted = {*tokenizer.byte_alphabet, *tokenizer.added_tokens, tokenizer.front_end.space_mark}
    wanted |= tokenizer.referenced_tokens
    with tempfile.TemporaryDirectory() as scratch:
        tokens = [*(t for t in tokenizer.tokens if t in wanted), *tokenizer.byte_alphabet]
        save_tokenizer(tokenizer.with_tokens(dict.fromkeys(tokens)), Path(scratch))
        return round_trip_check(Subject(Path(scratch)), result, texts)


def unknown_rates(before: Subject, edit: Edit, texts: Sequence[str]) -> Json:
    """New unknowns per token of the base: as it is, and had only the training text's characters
    been protected."""
    tokens = max(sum(map(len, before.ids(texts))), 1)
    old, new = before.unknowns(texts), edit.after.unknowns(texts)
    without = new
    if extra := set(edit.facts.get("held_out_characters", [])):
        tokenizer = edit.after.tokenizer
        narrower = tokenizer.with_tokens(t for t in tokenizer.tokens if t not in extra)
        unknown = narrower.ids.get(narrower.unknown or "", -1)
        without = [row.count(unknown) for row in Encoder.of(narrower).encode(texts)]
    return {
        "rate": _gained(old, new) / tokens,
        "rate_with_training_characters_only": _gained(old, without) / tokens,
    }


def new_unknowns_check(before: Subject, edit: Edit, texts: Sequence[str], limit: float) -> Check:
    def losses(subject: Subject, some: Sequence[str]) -> list[int]:
        if subject.tokenizer.unknown is not None:
            return subject.unknowns(some)
        # Without an unknown token, BPE deletes the characters that it lacks.
        return [-len("".join(tokens)) for tokens in subject.tokens(some)]

    def gains(some: Sequence[str]) -> list[int]:
        pairs = zip(losses(before, some), losses(edit.after, some), strict=True)
        return [max(new - old, 0) for old, new in pairs]

    gained, tokens = gains(texts), sum(map(len, before.ids(texts)))
    rate = sum(gained) / max(tokens, 1)
    detail = f"{sum(gained):,} new unknowns in {tokens:,} tokens; the limit is {limit:.3%}."
    if rate <= limit:
        return Check.success("new_unknowns", len(texts), detail)
    failing = [text for text, gain in zip(texts, gained, strict=True) if gain]
    example = shortest_failure(failing, lambda text: gains([text])[0] > 0)
    advice = " Keep more tokens, or raise checks.max_new_unknown_rate."
    return Check.failure("new_unknowns", len(texts), detail + advice, example)


def _gained(old: list[int], new: list[int]) -> int:
    return sum(max(after - before, 0) for before, after in zip(old, new, strict=True))
