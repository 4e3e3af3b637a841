"""The texts that Python hands to a step: documents, or the path of a corpus."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from vocabsmith.checks.check import Check
from vocabsmith.checks.id_origin import id_origin
from vocabsmith.config.corpus import Content, Corpus
from vocabsmith.config.step import RECORDED_DOCUMENTS
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.file_reader import probe, read_documents
from vocabsmith.corpus.screening import Spellings, omission_notes, selection_notes
from vocabsmith.corpus.sources import find_sources
from vocabsmith.corpus.unseen import without_copies
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.pipeline.store import digest, file_status
from vocabsmith.tokenizer.control_tokens import ControlTokens
from vocabsmith.tokenizer.front_end import AddedToken, FrontEnd
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class TextSource:
    """Documents or a path, with a corpus's settings for reading them."""

    texts: Iterable[str] | Path
    settings: Corpus


Texts: TypeAlias = Iterable[str] | Path | TextSource
"""Documents, or the path of a corpus file, folder or glob."""


class MemoryCorpus:
    """Texts that are read on demand, with their word counts remembered."""

    def __init__(
        self,
        texts: Texts,
        base: Tokenizer | None,
        enough: int = RECORDED_DOCUMENTS,
        renderer: Tokenizer | None = None,
        ends: Sequence[str] = (),
    ) -> None:
        """Find the texts' files, if they are a path. Nothing is read yet.

        `base` turns a file's ids into text, and `renderer` its chats. `enough` is how many of each
        word's documents are recorded. `ends` are the end-of-text tokens.
        """
        source = texts if isinstance(texts, TextSource) else TextSource(texts, Corpus(files=["."]))
        texts, self._settings = source.texts, source.settings
        if isinstance(texts, str):
            raise VocabsmithError("Pass a list of texts, or a pathlib.Path; not one string.")
        self.base, self._enough, self._renderer = base, enough, renderer or base
        self._ends = () if self._settings.keeps_end_lines else ends
        self.label = f"vocabsmith.read({texts if isinstance(texts, Path) else 'texts'})"
        self._name = str(texts) if isinstance(texts, Path) else ""
        self.id_counts: Frequencies | None = None
        """Of a file of the base's ids, once it has been read."""
        self.id_checks: list[Check] = []
        """Whether those are the base's."""
        self.has_passages = False
        """Known once it has been read."""
        self._files = (
            find_sources(str(texts), Path(), self._settings) if isinstance(texts, Path) else []
        )
        if len(self._files) == 1:
            # `encoding` is taken at its word only for a file that is the whole corpus.
            self._settings = self._settings.model_copy(update={"files": [self._files[0].name]})
        self._texts = (
            () if isinstance(texts, Path) else tuple(texts) if isinstance(texts, list) else texts
        )
        self._statuses = [(file, file_status(file)) for file in self._files]
        self._words: dict[str, pa.Table] = {}

    def is_same_as(self, other: "MemoryCorpus | None") -> bool:
        """Return whether both surely hold the same text. Only files, lists and tuples can tell."""
        if other is None or not (
            isinstance(self._texts, tuple) and isinstance(other._texts, tuple)
        ):
            return False
        is_same = (self._texts, self._statuses) == (other._texts, other._statuses)
        return is_same and self._settings == other._settings and self._enough <= other._enough

    def words(self, front_end: FrontEnd) -> pa.Table:
        """Count the words that this front end cuts."""
        if (key := digest(front_end)) not in self._words:
            documents = self.documents(front_end.added)
            if not len(words := count_texts(documents, front_end, self._enough)):
                raise VocabsmithError(
                    "The texts have no words. If they come from a generator, it may be used up: "
                    "pass a list."
                )
            self._words[key] = words
        return self._words[key]

    def unseen(self, texts: list[str]) -> list[str]:
        """Return those of `texts` that are no copies of this corpus's documents."""
        with warnings.catch_warnings(action="ignore"):
            documents = self.documents()
            batches = iter(lambda: list(islice(documents, 1000)), [])
            return without_copies(texts, (Documents.of(batch).texts for batch in batches))

    def documents(self, added: Iterable[AddedToken] = ()) -> Iterator[str]:
        """Yield the documents. Where one only spells a special token of `added`, that is quoted."""
        choice = self._settings.control_tokens
        controls = ControlTokens(() if choice == "tokens" else added)
        spellings = Spellings(controls)
        for texts, content in self._batches():
            texts = list(map(controls.quote, texts)) if content == "text" else texts
            if choice is None and content != "input_ids":
                spellings.add(texts)
            yield from texts
        spellings.refuse_if_common(self.label)

    def _batches(self) -> Iterator[tuple[list[str], Content]]:
        given = iter(self._texts)
        yield from ((texts, "text") for texts in iter(lambda: list(islice(given, 1000)), []))
        if isinstance(self._texts, Iterator):
            # A draft that held a generator could not be copied or pickled.
            self._texts = iter(())
        log, counts, read = ReadLog(), np.zeros(len(self.base or ()), np.int64), 0
        for file in self._files:
            content = probe(file, self._settings)
            reader = {"messages": self._renderer, "input_ids": self.base}.get(content)
            for documents in read_documents(file, self._settings, reader, log, ends=self._ends):
                yield documents.texts.to_pylist(), content
                read += len(documents)
                self.has_passages |= bool(documents.continues)
                if documents.ids is not None:
                    counts += np.bincount(documents.ids.flatten(), minlength=len(counts))
                    self.id_counts = counts
        if log.removed and not read:
            raise VocabsmithError(f"{self.label} has no text. {log.why_empty}")
        if self.base and log.id_rows:
            self.id_checks = id_origin(self._name, log.id_rows, self.base, {}).checks
        for note in [
            *selection_notes(self._name, log.removed, read),
            *omission_notes(log.omitted, read),
            *log.notes,
        ]:
            warnings.warn(note, stacklevel=2)
