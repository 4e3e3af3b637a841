"""How a draft came about: its base, and each step with the texts that it was given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vocabsmith.api.chain import MemoryChain
from vocabsmith.api.texts import MemoryCorpus, Texts
from vocabsmith.config.entry import Entry
from vocabsmith.config.step import RECORDED_DOCUMENTS, StepSettings
from vocabsmith.config.step_item import STEP_SETTINGS, StepItem
from vocabsmith.config.validation import validate
from vocabsmith.corpus.screening import refuse_without_line_end
from vocabsmith.errors import VocabsmithError
from vocabsmith.importing import contents, standard_form
from vocabsmith.jsonfiles import Json
from vocabsmith.locating import locate
from vocabsmith.reading.names import user_path
from vocabsmith.runtime_formats import base_settings
from vocabsmith.steps.chain import ChainState
from vocabsmith.steps.constraints import Constraints, read_constraints, require_fields
from vocabsmith.steps.step import Outcome, Step, end_of_text_tokens, step_for
from vocabsmith.tokenizer.files import tokenizer_files
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class LoadedBase:
    """A base in memory."""

    name: str | Path
    revision: str
    tokenizer: Tokenizer
    constraints: Constraints
    files: dict[str, bytes]
    """The tokenizer's own files, by name."""


def load_base(
    name: str | Path,
    revision: str,
    id_fields: Mapping[str, bool] | None = None,
    **file_settings: Mapping[str, Any] | None,
) -> LoadedBase:
    """Find and read a base. The arguments are an entry's settings."""
    if unknown := file_settings.keys() - base_settings():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    declared = validate(Entry, {"base": "base", "id_fields": dict(id_fields or {})}).id_fields
    found, label = locate(name, revision), str(name)
    path = standard_form(found, label, {k: dict(v) for k, v in file_settings.items() if v})
    tokenizer = load_tokenizer(path, label)
    require_fields(files := tokenizer_files(path, label), tokenizer, declared)
    constraints = read_constraints(files, tokenizer, declared)
    # A Hub snapshot's folder is named after its commit, which the weights must share.
    pinned = found.name if found.is_dir() and not user_path(name).exists() else revision
    return LoadedBase(name, pinned, tokenizer, constraints, contents(path, label))


@dataclass(frozen=True)
class MemoryEdit:
    """A step that has run in memory."""

    step: Step[Any]
    corpus: MemoryCorpus | None
    state: ChainState[Any]
    adopted: "History | None" = None

    @property
    def outcome(self) -> Outcome:
        assert isinstance(self.state.outcome, Outcome)
        return self.state.outcome

    @property
    def reads_held_out(self) -> bool:
        return self.corpus is not None and "held_out_words" in self.state.given


@dataclass(frozen=True)
class History:
    """A base, or none, and the edits made since."""

    base: LoadedBase | None = None
    edits: tuple[MemoryEdit, ...] = ()

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizers[-1]

    @property
    def corpora(self) -> list[MemoryCorpus]:
        """The distinct texts that the edits were given."""
        return list(dict.fromkeys(edit.corpus for edit in self.edits if edit.corpus))

    def then(self, kind: str, given: Json, texts: Texts | None = None) -> "History":
        """Run one more step, given its name and its settings."""
        settings = self._validated(kind, given)
        if settings.needs_corpus and texts is None:
            raise VocabsmithError(f"{kind} needs counts. Pass it texts.")
        corpus = None if texts is None else self.read(texts, settings)
        if corpus and self.edits and corpus.is_same_as(self.edits[-1].corpus):
            corpus = self.edits[-1].corpus
        longer = self._after(step_for(settings, self._constraints), corpus)
        if corpus and corpus.has_passages and not settings.learns_characters:
            refuse_without_line_end(corpus.label, self.tokenizer)
        return longer

    def adopting(self, kind: str, given: Json, other: "History") -> "History":
        """Run a step that puts another tokenizer in the base's place."""
        step = step_for(self._validated(kind, given), other._constraints)
        state = MemoryChain(None).after(self._state(None), step, other._state(None))
        return History(self.base, (MemoryEdit(step, None, state, other),))

    def read(self, texts: Texts, next_step: StepSettings | None = None) -> MemoryCorpus:
        """Return the texts as they are read at this point of the chain."""
        line = self._tokenizers
        known = (tokenizer.config.get("eos_token") for tokenizer in line)
        ends = end_of_text_tokens(known, [next_step] if next_step else [], has_base=bool(line))
        enough = next_step.documents_needed if next_step else RECORDED_DOCUMENTS
        base = self.base.tokenizer if self.base else None
        return MemoryCorpus(texts, base, enough, line[-1] if line else None, ends)

    def unseen(self, held_out: list[str]) -> list[str]:
        """Leave out copies of the edits' own texts, if an edit is judged on the held-out text."""
        if any(edit.reads_held_out for edit in self.edits):
            for corpus in self.corpora:
                held_out = corpus.unseen(held_out)
        return held_out

    def with_held_out(self, held_out: Sequence[str]) -> "History":
        """Run the edits again, from the first one that takes held-out text into account.

        The workflow has that text before a step runs, but a draft gets it only when it is saved.
        """
        readers = (n for n, edit in enumerate(self.edits) if held_out and edit.reads_held_out)
        first = next(readers, len(self.edits))
        history = History(self.base, self.edits[:first])
        for edit in self.edits[first:]:
            history = history._after(edit.step, edit.corpus, held_out)
        return history

    @property
    def _constraints(self) -> Constraints | None:
        return self.base.constraints if self.base else None

    @property
    def _tokenizers(self) -> list[Tokenizer]:
        start = [self.base.tokenizer] if self.base else []
        return [*start, *(edit.outcome.tokenizer for edit in self.edits)]

    def _validated(self, kind: str, given: Json) -> StepSettings:
        """Return a step's settings. Raise if a config could not have it after these edits."""
        settings = validate(STEP_SETTINGS[kind], given)
        if settings.needs_parallel:
            raise VocabsmithError("fair needs a mix with parallel texts. Use the workflow for it.")
        if settings.sweep:
            raise VocabsmithError("A sweep needs the workflow. Here, give one size per call.")
        steps = [StepItem.of(one) for one in (*(e.step.settings for e in self.edits), settings)]
        validate(Entry, {"base": self.base and "base", "corpus": "texts", "steps": steps})
        return settings

    def _after(
        self, step: Step[Any], corpus: MemoryCorpus | None, held_out: Sequence[str] = ()
    ) -> "History":
        state = MemoryChain(corpus, held_out).after(self._state(corpus), step)
        return History(self.base, (*self.edits, MemoryEdit(step, corpus, state)))

    def _state(self, corpus: MemoryCorpus | None) -> ChainState[Any] | None:
        """Return where the chain stands, for a next step on this corpus."""
        if not self.edits:
            return MemoryChain(corpus).start(self.base.tokenizer) if self.base else None
        last = self.edits[-1]
        return last.state if last.corpus is corpus else last.state.for_another_corpus()
