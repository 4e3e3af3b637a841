"""Which checks apply to a result, and running them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from vocabsmith.checks import edit_checks, file_checks, loss_checks
from vocabsmith.checks.awkward import AWKWARD_TEXTS
from vocabsmith.checks.check import Check
from vocabsmith.checks.extension_checks import extension_checks
from vocabsmith.checks.list_checks import list_checks
from vocabsmith.checks.reloading import leading_texts, reload_check
from vocabsmith.checks.subject import Edit, Subject
from vocabsmith.config.entry import Checks
from vocabsmith.config.extend import Extend
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.subset import Subset
from vocabsmith.config.train import Train
from vocabsmith.config.vocab import Vocab
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.loading import faults_of

# Checks of the machinery rather than of the edit get this many characters of the sample.
_SPOT_CHECK_CHARACTERS = 250_000
_Pending: TypeAlias = Callable[[], Check | list[Check] | None]


@dataclass(frozen=True)
class Candidate:
    """A result, and how it came about."""

    result: Subject
    base: Subject | None
    edits: Sequence[Edit]
    is_closed_list: bool = False
    """Whether it descends from a hand-written list, whose unknowns the user asked for."""


def run_checks(candidate: Candidate, held_out: Sequence[str], settings: Checks) -> list[Check]:
    result, base = candidate.result, candidate.base
    checks = [file_checks.soundness_check(result, base)]
    if faults_of(result.saved):
        return checks
    texts = probe_texts(candidate, held_out)
    some = leading_texts(texts, _SPOT_CHECK_CHARACTERS)
    checks += _run(lambda: reload_check(result.folder, result.tokenizer, result.encoder, some))
    steps = [edit.settings for edit in candidate.edits if isinstance(edit.settings, Subset)]
    sets_unknown = any(step.given("dropped", "segmentation") for step in steps)
    checks += _run(partial(file_checks.stored_ids_check, result, base, sets_unknown=sets_unknown))
    for number, edit in enumerate(candidate.edits, start=1):
        pending = _edit_checks(candidate, edit, texts, held_out, settings)
        step = f"Step {number}, {type(edit.settings).__name__.lower()}: "
        checks += [
            replace(check, detail=step + check.detail) if len(candidate.edits) > 1 else check
            for run in pending
            for check in _run(run)
        ]
    return checks + _run(partial(file_checks.reproducibility_check, result, some))


def probe_texts(candidate: Candidate, held_out: Sequence[str]) -> list[str]:
    """The awkward strings that the starting point can encode at all, then the held-out text."""
    start = candidate.base or candidate.result
    added = sorted(candidate.result.tokenizer.added_tokens)[:20]
    probes = [*AWKWARD_TEXTS, *(f"a{token}b {token} c" for token in added)]
    return [*(text for text in probes if _encodes(start, text)), *held_out]


def loses_text_on_purpose(candidate: Candidate, edit: Edit) -> bool:
    """Loss that the user asked for is measured, not failed."""
    tokenizer, settings = edit.after.tokenizer, edit.settings
    if isinstance(settings, Subset) and not tokenizer.byte_alphabet:
        is_closed = candidate.is_closed_list or tokenizer.family == "WordLevel"
        return is_closed or _drops_characters(edit, settings)
    return isinstance(settings, Train | Vocab) and not tokenizer.byte_alphabet


def _drops_characters(edit: Edit, settings: Subset) -> bool:
    prefix = edit.after.tokenizer.prefix
    return any(len(token.removeprefix(prefix)) == 1 for token in settings.drop_tokens)


def _edit_checks(
    candidate: Candidate, edit: Edit, texts: list[str], held_out: Sequence[str], limits: Checks
) -> Iterator[_Pending]:
    before, after, settings = edit.before, edit.after, edit.settings
    is_lossless = not loses_text_on_purpose(candidate, edit)
    if isinstance(settings, Vocab):
        yield lambda: list_checks(after.tokenizer, edit.facts, after.encoder)
    elif before is None:
        if is_lossless:
            yield partial(loss_checks.trained_round_trip_check, after, texts)
    elif isinstance(settings, Reorder):
        yield partial(edit_checks.same_tokens_check, before, after, texts)
        yield partial(edit_checks.reachability_check, before, after)
    elif isinstance(settings, Subset):
        if is_lossless and after.tokenizer.byte_alphabet:
            yield partial(loss_checks.round_trip_check, before, after, texts)
            # A base that lowers its text or drops spaces round-trips too little to tell.
            if before.tokenizer.unknown:
                yield partial(loss_checks.new_unknowns_check, before, edit, texts, 0)
        elif is_lossless:
            everyday = held_out or [text for text in texts if text.isascii()]
            limit = limits.max_new_unknown_rate
            yield partial(loss_checks.new_unknowns_check, before, edit, everyday, limit)
        yield from _subset_checks(before, after, settings, texts)
    else:
        if is_lossless:
            yield partial(loss_checks.round_trip_check, before, after, texts)
        if isinstance(settings, Extend):
            yield lambda: extension_checks(
                before.tokenizer, after.tokenizer, settings, after.encoder
            )
            yield partial(edit_checks.reachability_check, before, after)


def _subset_checks(
    before: Subject, after: Subject, settings: Subset, texts: list[str]
) -> Iterator[_Pending]:
    if settings.dropped == "replace":
        yield partial(edit_checks.replaced_words_check, after, texts)
    else:
        if settings.segmentation == "base":
            yield partial(edit_checks.surviving_words_check, before, after, texts)
        yield partial(edit_checks.reachability_check, before, after)
        yield partial(edit_checks.kept_text_checks, before, after, settings)
    if settings.ids == "keep":
        yield partial(edit_checks.kept_ids_check, before, after, texts)


def _run(pending: _Pending) -> list[Check]:
    try:
        outcome = pending()
    except VocabsmithError as error:
        return [Check.failure("encodes", 1, str(error))]
    return [] if outcome is None else [outcome] if isinstance(outcome, Check) else outcome


def _encodes(subject: Subject, text: str) -> bool:
    try:
        subject.ids([text])
    except VocabsmithError:
        return False
    return True
