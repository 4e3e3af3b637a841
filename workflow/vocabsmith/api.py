"""The workflow's chain of steps and its checks, in one process and without a cache."""

import shutil
import tempfile
import uuid
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from vocabsmith.checks.acceptance import accepting
from vocabsmith.checks.check import Check, ReportPart
from vocabsmith.checks.subject import Subject
from vocabsmith.config.adopt import Adopt
from vocabsmith.config.corpus import FILE_SETTINGS, ROW_SETTINGS, Corpus
from vocabsmith.config.entry import Checks, Entry
from vocabsmith.config.extend import Extend
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.special import Special
from vocabsmith.config.step import DEFAULT_DOCUMENTS, StepSettings
from vocabsmith.config.step_item import StepItem
from vocabsmith.config.subset import Subset
from vocabsmith.config.tiktoken import Tiktoken
from vocabsmith.config.train import Train
from vocabsmith.config.validation import validate
from vocabsmith.config.vocab import Vocab
from vocabsmith.corpus.screening import refuse_without_line_end
from vocabsmith.errors import VocabsmithError
from vocabsmith.inspection.diff.comparison import Comparison, compare_folders
from vocabsmith.inspection.inspect import Inspection, inspect_folder
from vocabsmith.inspection.repair.copying import locate_whole
from vocabsmith.inspection.repair.repair import Repair, repair_folder
from vocabsmith.locating import locate, open_tokenizers
from vocabsmith.model.files import CARD
from vocabsmith.outputs.export.importing import contents, standard_form
from vocabsmith.outputs.model.checks import model_folder_checks
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.reading.names import user_path
from vocabsmith.report.card import write_card
from vocabsmith.steps.assessment import Candidate
from vocabsmith.steps.chain import Link
from vocabsmith.steps.constraints import Constraints, read_constraints, require_fields
from vocabsmith.steps.end_of_text import end_of_text_tokens
from vocabsmith.steps.in_memory import MemoryChain, MemoryCorpus, Source, Texts
from vocabsmith.steps.step import Outcome, Step, step_for
from vocabsmith.tokenizer.control_tokens import cut_at_quotes
from vocabsmith.tokenizer.files import save_tokenizer, tokenizer_files, write_files
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class _Base:
    name: str | Path
    revision: str
    tokenizer: Tokenizer
    constraints: Constraints
    files: dict[str, bytes]


@dataclass(frozen=True)
class _Edit:
    step: Step[Any]
    corpus: MemoryCorpus | None
    link: Link[Any]
    adopted: "Draft | None" = None

    @property
    def outcome(self) -> Outcome:
        assert isinstance(self.link.outcome, Outcome)
        return self.link.outcome

    @property
    def details(self) -> dict[str, Any]:
        given = self.link.given
        tables = {
            need: partial(given.get, need)
            for need in ("words", "phrases")
            if given.get(need) is not None
        }
        recorded = {name: getattr(self.outcome, name) for name in ("reasons", "baseline_merges")}
        return {**recorded, **tables, "frequencies": given.get("frequencies")}


@dataclass(frozen=True, repr=False, eq=False)
class Draft:
    """A tokenizer being edited. Each edit takes its step's settings and returns a new draft."""

    _base: _Base | None
    _edits: list[_Edit] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self._tokenizer)

    def __repr__(self) -> str:
        return f"<Draft: {self._tokenizer.kind}, {len(self):,} tokens>"

    @property
    def notes(self) -> list[str]:
        """Whatever did not go exactly as asked."""
        return [note for edit in self._edits for note in edit.outcome.notes]

    @property
    def id_map(self) -> list[int | None]:
        """For each id, that token's id in the base; None for a new token."""
        if self._base is None:
            return [None] * len(self)
        ids = base_ids(self._base.tokenizer, self._tokenizer).tolist()
        return [None if base_id == NO_ID else base_id for base_id in ids]

    def subset(self, texts: Texts | None = None, /, **settings: Any) -> "Draft":
        return self._after(validate(Subset, settings), texts)

    def reorder(self, texts: Texts, /, **settings: Any) -> "Draft":
        return self._after(validate(Reorder, settings), texts)

    def extend(self, texts: Texts | None = None, /, **settings: Any) -> "Draft":
        return self._after(validate(Extend, settings), texts)

    def train(self, texts: Texts, /, **settings: Any) -> "Draft":
        """A new vocabulary, with the base's pipeline and special tokens."""
        return self._after(validate(Train, settings), texts)

    def special(self, **settings: Any) -> "Draft":
        return self._after(validate(Special, settings), None)

    def adopt(self, tokenizer: "str | Path | Draft", *, revision: str = "main") -> "Draft":
        """The base's model with another tokenizer: a Hub id, a folder, a file or a draft."""
        other = tokenizer if isinstance(tokenizer, Draft) else load(tokenizer, revision=revision)
        settings = Adopt(tokenizer=str(tokenizer), revision=revision)
        self._refuse_chain(settings)
        step = step_for(settings, other._base.constraints if other._base else None)
        link = MemoryChain(None).after(self._link(None), step, other._link(None))
        return Draft(self._base, [_Edit(step, None, link, other)])

    def save(
        self,
        folder: str | Path,
        *,
        held_out: Texts = (),
        weights: bool = False,
        checks: Mapping[str, Any] | None = None,
    ) -> list[Check]:
        """Run the workflow's checks, on `held_out` too, and write a new folder if none fails.

        `checks` has their limits, as in a config. What else they find comes as warnings.
        """
        limits = validate(Checks, dict(checks or {}))
        target = user_path(folder).absolute()
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise VocabsmithError(f"{folder} exists already. Remove it, or choose another name.")
        added = (*self._tokenizer.added, *(self._base.tokenizer.added if self._base else ()))
        texts = cut_at_quotes(self._corpus(held_out).documents(added))
        unseen = self._unseen(texts)
        final, draft = self._protecting(unseen or texts), target.with_name(f".{uuid.uuid4().hex}")
        try:
            parts = (
                final._check(texts, unseen, limits),
                accepting(final._write(draft, texts, target.name, weights=weights), limits.accept),
            )
            verdicts = [check for part in parts for check in part.checks]
            if failed := [check for check in verdicts if check.blocks]:
                details = " ".join(f"{check.name}: {check.detail}" for check in failed)
                raise VocabsmithError(f"Nothing was saved, because a check failed. {details}")
            draft.replace(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        if final._tokenizer.tokens != self._tokenizer.tokens:
            self._edits[:] = final._edits
            warnings.warn(
                "The subset now keeps more tokens, for the sake of held_out, so ids have moved. "
                "The draft has followed: read its id_map again.",
                stacklevel=2,
            )
        for note in (note for part in parts for note in part.notes):
            warnings.warn(note, stacklevel=2)
        return verdicts

    @property
    def _tokenizer(self) -> Tokenizer:
        if self._edits:
            return self._edits[-1].outcome.tokenizer
        assert self._base is not None, "a draft has a base or an edit"
        return self._base.tokenizer

    def _corpus(self, texts: Texts, step: StepSettings | None = None) -> MemoryCorpus:
        """The texts, as this draft reads them for its next step."""
        base = self._base.tokenizer if self._base else None
        line = [*([base] if base else []), *(edit.outcome.tokenizer for edit in self._edits)]
        known = (tokenizer.config.get("eos_token") for tokenizer in line)
        ends = end_of_text_tokens(known, [step] if step else [], has_base=bool(line))
        enough = step.documents_needed if step else DEFAULT_DOCUMENTS
        return MemoryCorpus(texts, base, enough, line[-1] if line else None, ends)

    def _refuse_chain(self, settings: StepSettings) -> None:
        if settings.sweep:
            raise VocabsmithError("A sweep needs the workflow. Here, give one size per call.")
        steps = [StepItem.of(one) for one in (*(e.step.settings for e in self._edits), settings)]
        validate(Entry, {"base": self._base and "base", "corpus": "texts", "steps": steps})

    def _after(self, settings: StepSettings, texts: Texts | None) -> "Draft":
        self._refuse_chain(settings)
        if settings.needs_corpus and texts is None:
            raise VocabsmithError(f"{settings.kind} needs counts. Pass it texts.")
        corpus = None if texts is None else self._corpus(texts, settings)
        if corpus and self._edits and corpus.is_same_as(self._edits[-1].corpus):
            corpus = self._edits[-1].corpus
        step = step_for(settings, self._base.constraints if self._base else None)
        draft = self._with(step, corpus)
        if corpus and corpus.has_passages and not isinstance(settings, Train | Extend):
            refuse_without_line_end(corpus.label, self._tokenizer)
        return draft

    def _with(
        self, step: Step[Any], corpus: MemoryCorpus | None, held_out: Sequence[str] = ()
    ) -> "Draft":
        link = MemoryChain(corpus, held_out).after(self._link(corpus), step)
        return Draft(self._base, [*self._edits, _Edit(step, corpus, link)])

    def _link(self, corpus: MemoryCorpus | None) -> Link[Any] | None:
        if not self._edits:
            return MemoryChain(corpus).start(self._base.tokenizer) if self._base else None
        last = self._edits[-1]
        return last.link if last.corpus is corpus else last.link.for_another_corpus()

    @property
    def _first_to_hold_out(self) -> int | None:
        """The position of the first edit that takes the held-out text into account."""
        for position, edit in enumerate(self._edits):
            if edit.corpus and "held_out_words" in edit.step.needs(edit.link.traits):
                return position
        return None

    def _unseen(self, held_out: list[str]) -> list[str]:
        """Without copies of the texts that the edits were given, if a limit is judged on it."""
        if self._first_to_hold_out is not None:
            for corpus in {edit.corpus for edit in self._edits if edit.corpus}:
                held_out = corpus.unseen(held_out)
        return held_out

    def _protecting(self, held_out: list[str]) -> "Draft":
        """The same edits, run again from the first that takes the held-out text into account."""
        if not held_out or (first := self._first_to_hold_out) is None:
            return self
        draft = Draft(self._base, self._edits[:first])
        for later in self._edits[first:]:
            draft = draft._with(later.step, later.corpus, held_out)
        return draft

    def _check(self, texts: list[str], unseen: list[str], limits: Checks) -> ReportPart:
        with tempfile.TemporaryDirectory() as scratch:

            def saved(tokenizer: Tokenizer) -> Path:
                save_tokenizer(tokenizer, folder := Path(scratch, uuid.uuid4().hex))
                return folder

            steps = [(e.step, saved(e.outcome.tokenizer), e.details) for e in self._edits]
            is_closed = any(edit.link.is_closed for edit in self._edits)
            base = saved(self._base.tokenizer) if self._base else None
            source, original = self._base, None
            if self._edits and (other := self._edits[0].adopted):
                steps[0][2]["adopted"] = Subject(original := saved(other._tokenizer))
                source = None if other._edits else other._base
            if source:
                write_files(source.files, original := Path(scratch, "original"))
            candidate = Candidate(base, steps, is_closed=is_closed, original=original)
            judged = {"held_out": unseen or texts} if texts else {}
            checks = candidate.checks(texts, limits, judged, [] if unseen else list(judged))
            corpora = dict.fromkeys(edit.corpus for edit in self._edits if edit.corpus)
            checks += [check for corpus in corpora for check in corpus.id_checks]
            part = accepting(ReportPart(checks), limits.accept)
            if any(check.blocks for check in part.checks):
                return part
            return replace(part, notes=[*part.notes, *candidate.notes(texts, limits)])

    def _write(self, folder: Path, texts: list[str], name: str, *, weights: bool) -> ReportPart:
        if not weights:
            save_tokenizer(self._tokenizer, folder)
            return ReportPart()
        if self._base is None:
            raise VocabsmithError("weights=True needs a base. Start from vocabsmith.load.")
        path = locate(self._base.name, self._base.revision, weights=True)
        source, base = path if path.is_dir() else path.parent, self._base.tokenizer
        label, result = str(self._base.name), self._tokenizer
        repository = None if user_path(label).exists() else label
        declared = self._base.constraints.id_fields
        facts = write_model(source, base, result, folder, label, repository, declared)
        sizes = {"base": {"size": len(base)}, "result": {"size": len(result)}}
        steps = [edit.step.settings for edit in self._edits]
        write_card(folder / CARD, name, name, steps, {"weights": facts, **sizes})
        checks = model_folder_checks(source, folder, base, result, texts, declared=declared)
        return ReportPart.of(facts, *checks)


def load(
    base: str | Path,
    *,
    revision: str = "main",
    tiktoken: Mapping[str, Any] | None = None,
    id_fields: Mapping[str, bool] | None = None,
) -> Draft:
    """Start from a Hub id, a folder or a tokenizer's file. The settings are as in a config."""
    declared = validate(Entry, {"base": "base", "id_fields": dict(id_fields or {})}).id_fields
    found, label = locate(base, revision), str(base)
    path = standard_form(found, label, validate(Tiktoken, dict(tiktoken)) if tiktoken else None)
    tokenizer = load_tokenizer(path, label)
    require_fields(files := tokenizer_files(path, label), tokenizer, declared)
    constraints = read_constraints(files, tokenizer, declared)
    # A Hub snapshot's folder is named after its commit, which the weights must share.
    pinned = found.name if found.is_dir() and not user_path(base).exists() else revision
    return Draft(_Base(base, pinned, tokenizer, constraints, contents(path, label)))


def read(texts: str | Path | Iterable[str], /, **settings: Any) -> Source:
    """A path or a list of texts, with the settings that a corpus has for reading it."""
    corpus, is_path = validate(Corpus, {**settings, "files": ["."]}), isinstance(texts, str | Path)
    allowed = (*ROW_SETTINGS, *FILE_SETTINGS, "split") if is_path else ("control_tokens",)
    if stray := sorted(settings.keys() - allowed):
        raise VocabsmithError(f"read does not take {stray[0]} here, only {', '.join(allowed)}.")
    return Source(Path(texts) if isinstance(texts, str) else texts, corpus)


def train(texts: Texts, /, **settings: Any) -> Draft:
    """Train from scratch."""
    return Draft(None).train(texts, **settings)


def vocab(file: str | Path, /, **settings: Any) -> Draft:
    """Start from a hand-written list."""
    return Draft(None)._after(validate(Vocab, {"file": str(file), **settings}), None)


def inspect(
    tokenizer: str | Path,
    *,
    revision: str = "main",
    text: str | None = None,
    pattern: str | None = None,
) -> Inspection:
    """What `vocabsmith inspect` reports."""
    (path,) = open_tokenizers([tokenizer], [revision], pattern)
    return inspect_folder(path, str(tokenizer), text)


def fix(
    tokenizer: str | Path,
    folder: str | Path,
    *,
    revision: str = "main",
    text: str | None = None,
    pattern: str | None = None,
) -> Repair:
    """Write a repaired copy to a new folder, as `vocabsmith inspect --fix` does."""
    return repair_folder(
        locate_whole(tokenizer, revision, pattern), str(tokenizer), Path(folder), text
    )


def diff(
    a: str | Path,
    b: str | Path,
    *,
    revisions: tuple[str, str] = ("main", "main"),
    text: str | None = None,
    pattern: str | None = None,
) -> Comparison:
    """What `vocabsmith diff` reports."""
    first, second = open_tokenizers((a, b), revisions, pattern)
    return compare_folders(first, second, (str(a), str(b)), text)
