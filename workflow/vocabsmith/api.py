"""The same edits as the workflow, in one process and without a cache."""

import shutil
import tempfile
import uuid
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from vocabsmith.checks.check import Check
from vocabsmith.checks.inspection import Inspection, inspect_folder
from vocabsmith.checks.model_folder import model_folder_checks
from vocabsmith.checks.subject import Edit, Subject
from vocabsmith.checks.suite import Candidate, run_checks
from vocabsmith.config.corpus import Corpus
from vocabsmith.config.entry import Checks, Entry, StepSettings
from vocabsmith.config.extend import Extend
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.subset import Subset
from vocabsmith.config.train import Train
from vocabsmith.config.validation import validate
from vocabsmith.config.vocab import Vocab
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.reading import read_documents
from vocabsmith.corpus.sources import find_sources
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.locating import locate
from vocabsmith.model.constraints import read_constraints
from vocabsmith.model.weights import write_model
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.extend.step import extend as extend_step
from vocabsmith.steps.outcome import Outcome
from vocabsmith.steps.reorder import reorder as reorder_step
from vocabsmith.steps.subset.evidence import Evidence
from vocabsmith.steps.subset.step import subset as subset_step
from vocabsmith.steps.train.blank import training_front_end
from vocabsmith.steps.train.step import train as train_step
from vocabsmith.steps.vocab.step import vocab as vocab_step
from vocabsmith.tokenizer.files import tokenizer_files
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.saving import save_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

Texts: TypeAlias = Iterable[str] | Path
"""Documents, or the path of a corpus file, folder or glob."""


@dataclass(frozen=True)
class _Base:
    name: str | Path
    revision: str
    tokenizer: Tokenizer
    constraints: Constraints


@dataclass(frozen=True, repr=False)
class Draft:
    """A tokenizer being edited. Each edit takes its step's settings and returns a new draft."""

    _base: _Base | None
    _edits: tuple[tuple[StepSettings, Outcome], ...] = ()

    def __len__(self) -> int:
        return len(self._tokenizer)

    def __repr__(self) -> str:
        return f"<Draft: {self._tokenizer.kind}, {len(self):,} tokens>"

    @property
    def notes(self) -> list[str]:
        """Whatever did not go exactly as asked."""
        return [note for _, outcome in self._edits for note in outcome.notes]

    @property
    def id_map(self) -> list[int | None]:
        """For each id, that token's id in the base; None for a new token."""
        if self._base is None:
            return [None] * len(self)
        ids = base_ids(self._base.tokenizer, self._tokenizer).tolist()
        return [None if base_id == NO_ID else base_id for base_id in ids]

    def subset(self, texts: Texts | None = None, /, **settings: Any) -> "Draft":
        step, evidence = self._step(Subset, settings, texts), None
        if texts is not None:
            words = self._words(texts)
            evidence = Evidence(words, token_frequencies(self._tokenizer, words))
        return self._after(step, subset_step(self._tokenizer, step, evidence, self._constraints))

    def reorder(self, texts: Texts, /, **settings: Any) -> "Draft":
        step = self._step(Reorder, settings, texts)
        counts = token_frequencies(self._tokenizer, self._words(texts)).tolist()
        return self._after(step, reorder_step(self._tokenizer, step, counts, self._constraints))

    def extend(self, texts: Texts | None = None, /, **settings: Any) -> "Draft":
        step = self._step(Extend, settings, texts)
        words = None if texts is None else self._words(texts)
        return self._after(step, extend_step(self._tokenizer, step, words))

    def train(self, texts: Texts, /, **settings: Any) -> "Draft":
        """A new vocabulary, with the base's pipeline and special tokens."""
        step = self._step(Train, settings, texts)
        base = self._base.tokenizer if self._base else None
        words = self._words(texts, training_front_end(step, base))
        return self._after(step, self._constraints.met_by(train_step(step, base, words)))

    def save(
        self, folder: str | Path, *, held_out: Texts = (), weights: bool = False
    ) -> list[Check]:
        """Run the workflow's checks, on `held_out` too, and write a new folder if none fails."""
        target = Path(folder).expanduser().absolute()
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise VocabsmithError(f"{folder} exists already. Remove it, or choose another name.")
        texts, draft = list(self._documents(held_out)), target.with_name(f".{uuid.uuid4().hex}")
        try:
            checks = self._check(texts) + self._write(draft, texts, weights=weights)
            if failed := [check for check in checks if check.passed is False]:
                details = " ".join(f"{check.name}: {check.detail}" for check in failed)
                raise VocabsmithError(f"Nothing was saved, because a check failed. {details}")
            draft.replace(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return checks

    @property
    def _tokenizer(self) -> Tokenizer:
        if self._edits:
            return self._edits[-1][1].tokenizer
        assert self._base is not None, "a draft has a base or an edit"
        return self._base.tokenizer

    @property
    def _constraints(self) -> Constraints:
        return self._base.constraints if self._base else Constraints()

    def _step(self, kind: type[Any], settings: dict[str, Any], texts: Texts | None) -> Any:
        """The step's settings, if they make sense after the edits so far."""
        step = validate(kind, settings)
        if isinstance(getattr(step, "size", None) or getattr(step, "add", None), list):
            raise VocabsmithError("A sweep needs the workflow. Here, give one size per call.")
        chain = [*(earlier for earlier, _ in self._edits), step]
        entry = {"steps": [{type(link).__name__.lower(): link} for link in chain]}
        origin = {"base": "base" if self._base else None, "corpus": "texts"}
        if validate(Entry, entry | origin).steps[-1].needs_corpus and texts is None:
            raise VocabsmithError(f"{kind.__name__.lower()} needs counts. Pass it texts.")
        return step

    def _after(self, step: StepSettings, outcome: Outcome) -> "Draft":
        return replace(self, _edits=(*self._edits, (step, outcome)))

    def _words(self, texts: Texts, front_end: FrontEnd | None = None) -> pa.Table:
        words = count_texts(self._documents(texts), front_end or self._tokenizer.front_end)
        if not len(words):
            raise VocabsmithError(
                "The texts have no words. If they come from a generator, it may be used up: "
                "pass a list."
            )
        return words

    def _documents(self, texts: Texts) -> Iterator[str]:
        if isinstance(texts, str):
            raise VocabsmithError("Pass a list of texts, or a pathlib.Path; not one string.")
        if not isinstance(texts, Path):
            yield from texts
            return
        settings, log = Corpus(files=[str(texts)]), ReadLog()
        base = self._base.tokenizer if self._base else None
        for file in find_sources(str(texts), Path(), settings):
            for documents in read_documents(file, settings, base, log):
                yield from documents.texts.to_pylist()
        for note in log.notes:
            warnings.warn(note, stacklevel=2)

    def _check(self, texts: Sequence[str]) -> list[Check]:
        with tempfile.TemporaryDirectory() as scratch:

            def saved(tokenizer: Tokenizer) -> Subject:
                save_tokenizer(tokenizer, folder := Path(scratch, uuid.uuid4().hex))
                return Subject(folder)

            latest = base = saved(self._base.tokenizer) if self._base else None
            edits = []
            for step, outcome in self._edits:
                before, latest = latest, saved(outcome.tokenizer)
                edits.append(Edit(step, before, latest, outcome.facts))
            assert latest is not None
            is_closed_list = any(isinstance(edit.settings, Vocab) for edit in edits)
            return run_checks(Candidate(latest, base, edits, is_closed_list), texts, Checks())

    def _write(self, folder: Path, texts: list[str], *, weights: bool) -> list[Check]:
        if not weights:
            save_tokenizer(self._tokenizer, folder)
            return []
        if self._base is None:
            raise VocabsmithError("weights=True needs a base. Start from vocabsmith.load.")
        path = locate(self._base.name, self._base.revision, weights=True)
        source, base = path if path.is_dir() else path.parent, self._base.tokenizer
        folder.mkdir(parents=True)
        write_model(source, base, self._tokenizer, folder, str(self._base.name))
        return model_folder_checks(source, folder, base, self._tokenizer, texts)


def load(base: str | Path, *, revision: str = "main") -> Draft:
    """Start from a Hub id, a folder or a tokenizer.json."""
    path = locate(base, revision)
    tokenizer = load_tokenizer(path, str(base))
    constraints = Constraints(**read_constraints(tokenizer_files(path, str(base)), tokenizer))
    # A Hub snapshot's folder is named after its commit, which the weights must share.
    pinned = revision if Path(base).expanduser().exists() else path.name
    return Draft(_Base(base, pinned, tokenizer, constraints))


def train(texts: Texts, /, **settings: Any) -> Draft:
    """Train from scratch."""
    return Draft(None).train(texts, **settings)


def vocab(file: str | Path, /, **settings: Any) -> Draft:
    """Start from a hand-written list."""
    step = validate(Vocab, {"file": str(file), **settings})
    return Draft(None, ((step, vocab_step(step)),))


def inspect(
    tokenizer: str | Path, *, revision: str = "main", text: str | None = None
) -> Inspection:
    """What `vocabsmith inspect` reports."""
    return inspect_folder(locate(tokenizer, revision), str(tokenizer), text)
