"""Everything that is found out about a chain's result by running it: checks, figures, examples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vocabsmith.checks import file_checks
from vocabsmith.checks.abilities import compare_abilities
from vocabsmith.checks.acceptance import accepting, without_way_out
from vocabsmith.checks.check import AWKWARD_TEXTS, Check, ReportPart, StepPart
from vocabsmith.checks.examples import Illustrations, boundary_examples
from vocabsmith.checks.findings import normalizer_warnings, version_warnings
from vocabsmith.checks.id_origin import id_origin
from vocabsmith.checks.metrics import compare, control_tokens
from vocabsmith.checks.reloading import leading_texts, own_class_verdict, reload_check
from vocabsmith.checks.request import request_check
from vocabsmith.checks.subject import Edit, Probes, Subject, shared_base
from vocabsmith.checks.unknown_text import known_text_check, unknown_text_notes
from vocabsmith.config.entry import Checks
from vocabsmith.config.step_item import StepItem
from vocabsmith.corpus.sample import TrainingEvidence, read_samples, taking_turns
from vocabsmith.counting.word_files import WordCounts
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_record, write_record
from vocabsmith.outputs.export.checks import import_check
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.step import Need, Step, step_for
from vocabsmith.tokenizer.loading import faults_of, reload_tokenizer

# Checks of the machinery rather than of the edit get this many characters of the sample.
_SPOT_CHECK_CHARACTERS = 250_000
_EXAMPLES = 3
_UNRUNNABLE = {"no_faults", "encodes"}


class Candidate:
    """A result and how it came about, as saved folders."""

    def __init__(
        self,
        base: Path | Subject | None,
        steps: Iterable[tuple[Step[Any], Path, dict[str, Any]]],
        *,
        is_closed: bool = False,
        original: Path | None = None,
    ) -> None:
        """`steps` has each step with the tokenizer that it left, and the rest of its `Edit`.
        `original` has the base's files as its users load them."""
        self._original = original
        self._import: ReportPart | None = None
        latest = self.base = Subject(base) if isinstance(base, Path) else base
        self.edits: list[tuple[Step[Any], Edit]] = []
        for step, folder, details in steps:
            before, latest = latest, Subject(folder)
            self.edits.append((step, Edit(before, latest, is_closed=is_closed, **details)))
        assert latest is not None, "an entry has a base or a step"
        self.result = latest

    @cached_property
    def _changed_settings(self) -> list[tuple[Edit, set[str]]]:
        edits = ((step, edit) for step, edit in self.edits if edit.source)
        return [(edit, step.changed_settings(edit.before.tokenizer)) for step, edit in edits]

    @property
    def _spelling(self) -> Subject | None:
        """The tokenizer whose pipeline the result has: an adopted one, or else the base."""
        return next((edit.adopted for _, edit in self.edits if edit.adopted), self.base)

    @cached_property
    def abilities(self) -> ReportPart:
        if self._original is None:
            return ReportPart()
        asked = {key for _, keys in self._changed_settings for key in keys}
        return compare_abilities(self._original, self.result.folder, self.result.tokenizer, asked)

    def _base_faults(self, limits: Checks) -> ReportPart:
        """An entry without steps only reports on its base, so there it is a note."""
        if (check := file_checks.base_faults_check(self.result, self._spelling)) is None:
            return ReportPart()
        if not self.edits:
            return ReportPart(notes=[without_way_out(check)])
        return accepting(ReportPart([check]), limits.accept)

    def _imported(self, probes: Probes) -> ReportPart:
        if self._import is None and self._original and self._spelling:
            base, limit = self._spelling.tokenizer, probes.limits.max_mismatch_rate
            self._import = import_check(self._original, base, probes.held_out, limit)
        return self._import or ReportPart()

    def checks(
        self,
        held_out: Sequence[str],
        limits: Checks,
        by_corpus: Mapping[str, Sequence[str]] | None = None,
        seen: Sequence[str] = (),
    ) -> list[Check]:
        """`by_corpus` and `seen` are as in `Probes`. By default `held_out` is one corpus."""
        by_corpus = by_corpus or ({"held_out": held_out} if held_out else {})
        checks = [file_checks.soundness_check(self.result, self._spelling)]
        if not faults_of(self.result.saved):
            try:
                probes = replace(self._probes(held_out, limits), by_corpus=by_corpus, seen=seen)
                checks.extend(self._checks(probes))
            except VocabsmithError as error:
                checks.append(Check.failure("encodes", 1, str(error)))
        return checks

    def notes(self, held_out: Sequence[str], limits: Checks) -> list[str]:
        """What a user should know before shipping a result that runs, though no check fails."""
        result, probes = self.result, self._probes(held_out, limits)
        is_asked = any(edit.is_closed or step.loses_text(edit) for step, edit in self.edits)
        some = leading_texts(held_out, _SPOT_CHECK_CHARACTERS)
        # The note on unknown text names a normalizer that causes it.
        unknown = list(unknown_text_notes(result, some, is_asked=is_asked))
        return [
            *self._base_faults(limits).notes,
            *(unknown or map(str, normalizer_warnings(result.tokenizer))),
            *self._imported(probes).notes,
            *accepting(self.abilities, limits.accept).notes,
            *map(str, version_warnings(result.tokenizer)),
        ]

    def assess(
        self,
        samples: Mapping[str, Sequence[str]],
        limits: Checks,
        source_class: str | None = None,
        seen: Sequence[str] = (),
    ) -> tuple[ReportPart, Illustrations]:
        """`samples` has the held-out text of each corpus, or training text for any in `seen`."""
        base, result, texts = self.base, self.result, taking_turns(samples.values())
        checks = self.checks(texts, limits, samples, seen)
        if any(check.passed is False and check.name in _UNRUNNABLE for check in checks):
            return ReportPart(checks), Illustrations()
        metrics, probes = compare(base, result, texts), self._probes(texts, limits)
        if len(samples) > 1:
            metrics["corpora"] = {name: compare(base, result, t) for name, t in samples.items()}
        metrics["loss_was_asked_for"] = any(step.loses_text(edit) for step, edit in self.edits)
        for step, edit in self.edits:
            metrics |= step.metrics(edit, probes)
        if tokens := control_tokens(base.tokenizer if base else None, result.tokenizer):
            metrics["control_tokens"] = tokens
        if source_class:
            metrics["own_class"] = own_class_verdict(
                source_class, result.folder, result.tokenizer, result.encoder, probes.texts
            )
        shown = texts[: max(_EXAMPLES, len(samples))] or [self._text_to_show()]
        sides = {"base": base, "result": result}
        lengths = {name: list(map(len, side.ids(texts))) for name, side in sides.items() if side}
        illustrations = Illustrations(boundary_examples(base, result, shown), lengths)
        return ReportPart(checks, self.notes(texts, limits), metrics), illustrations

    def _checks(self, probes: Probes) -> Iterator[Check]:
        result, some = self.result, leading_texts(probes.texts, _SPOT_CHECK_CHARACTERS)
        yield reload_check(result.folder, result.tokenizer, result.encoder, some)
        yield from self._imported(probes).checks
        yield from self._base_faults(probes.limits).checks
        yield from accepting(self.abilities, probes.limits.accept).checks
        sets_unknown = any(step.sets_unknown() for step, _ in self.edits)
        # A step that sets roles or templates checks those itself. Later ones must keep them.
        setters = [edit.after for edit, keys in self._changed_settings if keys]
        start = setters[-1] if setters else self.base
        if check := file_checks.stored_ids_check(result, start, sets_unknown=sets_unknown):
            yield check
        if check := file_checks.byte_alphabet_check(result, self._spelling):
            yield check
        is_loss_asked = False
        for number, (step, edit) in enumerate(self.edits, start=1):
            place = f"Step {number}, {step.settings.kind}: " if len(self.edits) > 1 else ""
            readings = step.readings(edit)
            found = [request_check(readings), *step.checks(edit, probes)]
            is_fitted = step.settings.needs_corpus and edit.frequencies is not None
            if is_fitted and not (edit.is_closed or is_loss_asked):
                found.append(known_text_check(edit, probes))
            is_loss_asked |= step.loses_text(edit)
            for check in filter(None, found):
                yield replace(check, detail=place + check.detail)
        yield file_checks.reproducibility_check(result, some)

    def _probes(self, held_out: Sequence[str], limits: Checks) -> Probes:
        """Of the awkward strings, only those that the starting point can encode at all."""
        added = sorted(self.result.tokenizer.added_tokens)[:20]
        awkward = [*AWKWARD_TEXTS, *(f"a{token}b {token} c" for token in added)]
        for start in filter(None, {self.base or self.result, self._spelling}):
            awkward = list(filter(start.can_encode, awkward))
        return Probes([*awkward, *held_out], held_out, limits)

    def _text_to_show(self) -> str:
        """For a result without a corpus."""
        if self.base is not None:
            return "The unhappiest cat sat in a café, and it's 1024 miles from home."
        tokenizer = self.result.tokenizer
        ids = [i for i, token in enumerate(tokenizer.tokens) if token not in tokenizer.added_tokens]
        return self.result.encoder.decode([ids[:12]])[0]


def check_tokenizer(
    steps: list[StepItem],
    constraints: Constraints,
    root: Path,
    given: list[list[Need]],
    limits: Checks,
    corpora: list[str],
    is_closed: bool,
    source_class: str | None,
    names: list[str],
    readers: dict[str, str],
    base: Path | None,
    original: Path | None,
    adopted: Path | None,
    edited: list[Path],
    outcomes: list[Path],
    words: list[WordCounts],
    phrases: list[WordCounts],
    frequencies: list[Path],
    samples: list[Path],
    sampled: list[Path],
    evidence: list[Path],
    line: list[Path],
    report_part: Path,
    illustrations: Path,
) -> None:
    """`given` names the counts that each step had. They stand in the lists of those names.

    `names` are those of `line`, the tokenizers down to the base. Each corpus of ids has its
    `evidence`, and in `readers` the one of them that read it.
    """
    edits = []
    for item, needs, folder, outcome in zip(steps, given, edited, outcomes, strict=True):
        recorded = read_record(outcome, StepPart)
        details = {
            "reasons": recorded.reasons,
            "baseline_merges": recorded.baseline_merges,
            "words": words.pop(0).table if "words" in needs else None,
            "phrases": phrases.pop(0).table if "phrases" in needs else None,
            "frequencies": np.load(frequencies.pop(0)) if "frequencies" in needs else None,
            "adopted": Subject(adopted) if adopted and "adopted" in needs else None,
        }
        edits.append((step_for(item.settings, constraints, root), folder, details))
    texts = {name: read_samples([sample]) for name, sample in zip(corpora, samples, strict=True)}
    candidate = Candidate(
        base and shared_base(base, samples), edits, is_closed=is_closed, original=original
    )
    parts = (read_record(file, ReportPart) for file in sampled)
    seen = [
        name for name, one in zip(corpora, parts, strict=True) if not one.metrics["is_held_out"]
    ]
    part, drawn = candidate.assess(texts, limits, source_class, seen)
    for (corpus, reader), file in zip(readers.items(), evidence, strict=True):
        rows, at = read_record(file, TrainingEvidence).id_rows, names.index(reader)
        earlier = dict(zip(names[:at], line, strict=False))
        origin = id_origin(f"corpora.{corpus}", rows, reload_tokenizer(line[at]), earlier)
        origin = accepting(origin, limits.accept)
        part = ReportPart(origin.checks + part.checks, origin.notes + part.notes, part.metrics)
    write_record(report_part, part)
    write_record(illustrations, drawn)
