"""Run the checks of a result and of each of its steps, and measure it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from vocabsmith.checks import file_checks
from vocabsmith.checks.abilities import compare_abilities
from vocabsmith.checks.acceptance import accepting, without_way_out
from vocabsmith.checks.auto_tokenizer import leading_texts, own_class_verdict, reload_check
from vocabsmith.checks.check import AWKWARD_TEXTS, Check, ReportPart
from vocabsmith.checks.examples import Illustrations, boundary_examples
from vocabsmith.checks.findings import normalizer_warnings, version_warnings
from vocabsmith.checks.metrics import compare
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import request_check
from vocabsmith.checks.unknown_text import known_text_check, unknown_text_notes
from vocabsmith.config.entry import Checks
from vocabsmith.errors import VocabsmithError
from vocabsmith.importing import import_check
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.step_checks import CheckTexts, Edit, StepChecks, checks_class
from vocabsmith.tokenizer.loading import faults_of

# Checks of the machinery rather than of the edit get this many characters of the sample.
_SPOT_CHECK_CHARACTERS = 250_000
_EXAMPLES = 3
_UNRUNNABLE = {"no_faults", "encodes"}


@dataclass(frozen=True)
class Assessment:
    """The checks, notes and metrics of one result, all from saved folders."""

    base: ReloadedTokenizer | None
    edits: Sequence[Edit[Any]]
    held_out: Sequence[str] = ()
    by_corpus: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """This and `seen` are as in `CheckTexts`."""
    seen: Sequence[str] = ()
    limits: Checks = field(default_factory=Checks)
    is_closed: bool = False
    original: Path | None = None
    """The base's files, as its users load them."""

    @cached_property
    def result(self) -> ReloadedTokenizer:
        result = ReloadedTokenizer(self.edits[-1].folder) if self.edits else self.base
        assert result is not None, "an entry has a base or a step"
        return result

    @cached_property
    def steps(self) -> list[StepChecks[Any]]:
        between = (ReloadedTokenizer(edit.folder) for edit in self.edits[:-1])
        afters = [*between, self.result]
        shared = (self.base, self.result, self.limits, self.is_closed)
        return [
            checks_class(edit.step)(edit, source, after, *shared)
            for edit, source, after in zip(self.edits, [self.base, *afters], afters, strict=False)
        ]

    def checks(self) -> list[Check]:
        """Run every check that the saved files are sound enough for."""
        checks = [file_checks.soundness_check(self.result, self._ancestor)]
        if not faults_of(self.result.saved):
            try:
                checks.extend(self._checks())
            except VocabsmithError as error:
                checks.append(Check.failure("encodes", 1, str(error)))
        return checks

    def notes(self) -> list[str]:
        """Return what a user should know before shipping a result that runs."""
        is_asked = any(step.is_closed or step.loses_text() for step in self.steps)
        some, tokenizer = (
            leading_texts(self.held_out, _SPOT_CHECK_CHARACTERS),
            self.result.tokenizer,
        )
        # The note on unknown text names a normalizer that causes it.
        unknown = list(unknown_text_notes(tokenizer, some, is_asked=is_asked))
        return [
            *self._base_faults.notes,
            *(unknown or map(str, normalizer_warnings(tokenizer))),
            *self._imported.notes,
            *self._abilities.notes,
            *map(str, version_warnings(tokenizer)),
        ]

    def report(self, source_class: str | None = None) -> tuple[ReportPart, Illustrations]:
        """Check and measure the result. `source_class` is the base's class in transformers."""
        base, result, texts, checks = self.base, self.result, self.held_out, self.checks()
        if any(check.passed is False and check.name in _UNRUNNABLE for check in checks):
            return ReportPart(checks), Illustrations()
        part = ReportPart(checks, self.notes(), self._metrics(source_class))
        shown = texts[: max(_EXAMPLES, len(self.by_corpus))] or [self._text_to_show()]
        sides = {"base": base, "result": result}
        lengths = {name: list(map(len, side.ids(texts))) for name, side in sides.items() if side}
        return part, Illustrations(boundary_examples(base, result, shown), lengths)

    def _checks(self) -> Iterator[Check]:
        result, some = self.result, leading_texts(self._texts.all, _SPOT_CHECK_CHARACTERS)
        yield reload_check(result.folder, result.tokenizer, result.encoder, some)
        yield from self._imported.checks
        yield from self._base_faults.checks
        yield from self._abilities.checks
        # A step that sets roles or templates checks those itself. Later ones must keep them.
        unknown = {file_checks.MODEL_UNKNOWN}
        setters = [step.after for step in self.steps if step.changed_settings() - unknown]
        start = setters[-1] if setters else self.base
        if check := file_checks.stored_ids_check(result, start, self._changed_settings):
            yield check
        if check := file_checks.byte_alphabet_check(result, self._ancestor):
            yield check
        yield from self._step_checks()
        yield file_checks.reproducibility_check(result, some)

    def _step_checks(self) -> Iterator[Check]:
        is_loss_asked = self.is_closed
        for number, step in enumerate(self.steps, start=1):
            found = [request_check(step.requests()), *step.checks(self._texts)]
            counts, words = step.edit.frequencies, step.edit.words
            if step.settings.goes_by_counts and counts is not None and not is_loss_asked:
                before = step.before.tokenizer
                found.append(known_text_check(before, counts, words, self.by_corpus, self.limits))
            is_loss_asked |= step.loses_text()
            place = f"Step {number}, {step.settings.kind}: " if len(self.steps) > 1 else ""
            yield from (replace(one, detail=place + one.detail) for one in found if one)

    def _metrics(self, source_class: str | None) -> Json:
        base, result, corpora = self.base, self.result, self.by_corpus
        metrics = compare(base, result, self.held_out)
        if len(corpora) > 1:
            metrics["corpora"] = {name: compare(base, result, t) for name, t in corpora.items()}
        metrics["loss_was_asked_for"] = any(step.loses_text() for step in self.steps)
        for step in self.steps:
            metrics |= step.metrics(self._texts)
        if source_class:
            metrics["own_class"] = own_class_verdict(
                source_class, result.folder, result.tokenizer, result.encoder, self._texts.all
            )
        return metrics

    @cached_property
    def _texts(self) -> CheckTexts:
        """The held-out text, after those awkward strings that the base can encode at all."""
        added = sorted(self.result.tokenizer.added_tokens)[:20]
        awkward = [*AWKWARD_TEXTS, *(f"a{token}b {token} c" for token in added)]
        for start in filter(None, {self.base or self.result, self._ancestor}):
            awkward = list(filter(start.can_encode, awkward))
        return CheckTexts([*awkward, *self.held_out], self.held_out, self.by_corpus, self.seen)

    @property
    def _ancestor(self) -> ReloadedTokenizer | None:
        """The tokenizer whose pipeline the result has: an adopted one, or else the base."""
        return next((edit.adopted for edit in self.edits if edit.adopted), self.base)

    @property
    def _changed_settings(self) -> set[str]:
        return {name for step in self.steps for name in step.changed_settings()}

    @cached_property
    def _abilities(self) -> ReportPart:
        if self.original is None:
            return ReportPart()
        folder, tokenizer = self.result.folder, self.result.tokenizer
        part = compare_abilities(self.original, folder, tokenizer, self._changed_settings)
        return accepting(part, self.limits.accept)

    @cached_property
    def _base_faults(self) -> ReportPart:
        """The faults that the result has from its base. Without steps they are only a note."""
        if (check := file_checks.base_faults_check(self.result, self._ancestor)) is None:
            return ReportPart()
        if not self.edits:
            return ReportPart(notes=[without_way_out(check)])
        return accepting(ReportPart([check]), self.limits.accept)

    @cached_property
    def _imported(self) -> ReportPart:
        """Whether a base in another runtime's format was read as that runtime reads it."""
        if not (self.original and self._ancestor):
            return ReportPart()
        base, limit = self._ancestor.tokenizer, self.limits.max_mismatch_rate
        return import_check(self.original, base, self.held_out, limit)

    def _text_to_show(self) -> str:
        """Return an example for a result without a corpus."""
        if self.base is not None:
            return "The unhappiest cat sat in a café, and it's 1024 miles from home."
        tokenizer = self.result.tokenizer
        ids = [i for i, token in enumerate(tokenizer.tokens) if token not in tokenizer.added_tokens]
        return self.result.encoder.decode([ids[:12]])[0]
