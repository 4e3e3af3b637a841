"""Checks that several steps share: texts keep their tokens, or at least their characters."""

from collections.abc import Sequence

from vocabsmith.checks.check import Check, check_texts
from vocabsmith.checks.findings import standalone_tokens, unreachable_tokens
from vocabsmith.checks.reloaded import ReloadedTokenizer


def same_tokens_check(
    before: ReloadedTokenizer,
    after: ReloadedTokenizer,
    texts: Sequence[str],
    name: str = "same_tokens",
) -> Check:
    """Check that each text gives the same tokens before and after."""

    def failures(some: Sequence[str]) -> list[bool]:
        return [a != b for a, b in zip(before.tokens(some), after.tokens(some), strict=True)]

    return check_texts(
        name,
        texts,
        failures,
        "Each text tried gives the same tokens as before.",
        "give other tokens.",
    )


def reachability_check(before: ReloadedTokenizer, after: ReloadedTokenizer) -> Check:
    """Check that each surviving token which encoded to itself still does."""
    old, new = before.tokenizer, after.tokenizer
    survivors = [token for token in standalone_tokens(new) if token in old.ids]
    unreachable = unreachable_tokens(new, after.word_encoder, survivors)
    already = set(unreachable_tokens(old, before.word_encoder, unreachable))
    samples = len(survivors) - len(already)
    if lost := [token for token in unreachable if token not in already]:
        detail = f"{len(lost):,} surviving tokens no longer encode to themselves."
        return Check.failure("reachable", samples, detail, new.readable(min(lost, key=len)))
    claim = "Each surviving token that encoded to itself, as a word of its own, still does."
    return Check.success("reachable", samples, claim)


def round_trip_check(
    before: ReloadedTokenizer,
    after: ReloadedTokenizer,
    texts: Sequence[str],
    claim: str = "Each text tried that decoded to itself before still does.",
) -> Check:
    """Check that each text which decoded to itself still does."""

    def failures(some: Sequence[str]) -> list[bool]:
        pairs = zip(some, after.round_trips(some), strict=True)
        return [not is_whole and before.round_trips([text])[0] for text, is_whole in pairs]

    eligible = [
        text for text, ok in zip(texts, before.round_trips(texts), strict=True) if ok and text
    ]
    if not eligible:
        return Check.not_run("round_trip", "no text tried decoded to itself to begin with.")
    return check_texts("round_trip", eligible, failures, claim, "no longer decode to themselves.")
