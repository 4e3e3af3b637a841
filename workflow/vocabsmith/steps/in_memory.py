"""The chain of steps in one process: each of its values is the thing itself."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from vocabsmith.cache.store import digest, file_status
from vocabsmith.checks.check import Check
from vocabsmith.checks.id_origin import id_origin
from vocabsmith.config.corpus import Corpus
from vocabsmith.config.step import DEFAULT_DOCUMENTS
from vocabsmith.corpus import Part
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.reading import read_documents
from vocabsmith.corpus.sources import find_sources
from vocabsmith.corpus.unseen import without_copies
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import Frequencies, token_frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.chain import Applied, Chain
from vocabsmith.steps.step import Counts, Need, Step, Traits
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

Texts: TypeAlias = Iterable[str] | Path
"""Documents, or the path of a corpus file, folder or glob."""


class MemoryCorpus:
    def __init__(
        self, texts: Texts, base: Tokenizer | None, enough: int = DEFAULT_DOCUMENTS
    ) -> None:
        """`base` turns a file's messages or ids into text. `enough` is how many of each word's
        documents are recorded."""
        if isinstance(texts, str):
            raise VocabsmithError("Pass a list of texts, or a pathlib.Path; not one string.")
        self.base, self._enough, self._settings = base, enough, Corpus(files=["."])
        self._name = str(texts) if isinstance(texts, Path) else ""
        self.id_counts: Frequencies | None = None
        """Of a file of the base's ids, once it has been read."""
        self.id_checks: list[Check] = []
        """Whether those are the base's."""
        self._files = (
            find_sources(str(texts), Path(), self._settings) if isinstance(texts, Path) else []
        )
        self._texts = (
            () if isinstance(texts, Path) else tuple(texts) if isinstance(texts, list) else texts
        )
        self._statuses = [(file, file_status(file)) for file in self._files]
        self._words: dict[str, pa.Table] = {}

    def is_same_as(self, other: "MemoryCorpus | None") -> bool:
        """Only files, lists and tuples can be seen to hold the same text as before."""
        if other is None or not (
            isinstance(self._texts, tuple) and isinstance(other._texts, tuple)
        ):
            return False
        is_same = (self._texts, self._statuses) == (other._texts, other._statuses)
        return is_same and self._enough <= other._enough

    def words(self, front_end: FrontEnd) -> pa.Table:
        if (key := digest(front_end)) not in self._words:
            if not len(words := count_texts(self.documents(), front_end, self._enough)):
                raise VocabsmithError(
                    "The texts have no words. If they come from a generator, it may be used up: "
                    "pass a list."
                )
            self._words[key] = words
        return self._words[key]

    def unseen(self, texts: list[str]) -> list[str]:
        """Those of `texts` that are no copies of this corpus's documents."""
        with warnings.catch_warnings(action="ignore"):
            documents = self.documents()
            batches = iter(lambda: list(islice(documents, 1000)), [])
            return without_copies(texts, (Documents.of(batch).texts for batch in batches))

    def documents(self) -> Iterator[str]:
        yield from self._texts
        if isinstance(self._texts, Iterator):
            # A draft that held a generator could not be copied or pickled.
            self._texts = iter(())
        log, counts = ReadLog(), np.zeros(len(self.base or ()), np.int64)
        for file in self._files:
            for documents in read_documents(file, self._settings, self.base, log):
                yield from documents.texts.to_pylist()
                if documents.ids is not None:
                    counts += np.bincount(documents.ids.flatten(), minlength=len(counts))
                    self.id_counts = counts
        if self.base and log.id_rows:
            self.id_checks = id_origin(self._name, log.id_rows, self.base, {}).checks
        for note in log.notes:
            warnings.warn(note, stacklevel=2)


@dataclass(frozen=True)
class MemoryChain(Chain[Any]):
    corpus: MemoryCorpus | None
    held_out: Sequence[str] = ()

    def traits(self, tokenizer: Tokenizer) -> Traits:
        return Traits.of(tokenizer)

    def front_end(self, front_end: FrontEnd) -> FrontEnd:
        return front_end

    def words(self, front_end: FrontEnd, part: Part) -> pa.Table | None:
        if part == "held_out":
            return count_texts(self.held_out, front_end) if self.held_out else None
        return self.corpus and self.corpus.words(front_end)

    def samples(self) -> list[Sequence[str]]:
        return [self.held_out]

    def frequencies(self, tokenizer: Tokenizer, words: pa.Table) -> Frequencies:
        return token_frequencies(tokenizer, words)

    def stored_ids(self, tokenizer: Tokenizer) -> Frequencies | None:
        if self.corpus is None or tokenizer is not self.corpus.base:
            return None
        self.corpus.words(tokenizer.front_end)
        return self.corpus.id_counts

    def refuse(self, step: Step[Any], tokenizer: Tokenizer) -> None:
        step.refuse(tokenizer)

    def apply(
        self, step: Step[Any], tokenizer: Tokenizer | None, counts: dict[Need, Any]
    ) -> Applied[Any]:
        if tokenizer is not None:
            # In the workflow a step reads saved files, and loading those fills in defaults.
            with tempfile.TemporaryDirectory() as folder:
                save_tokenizer(tokenizer, Path(folder))
                tokenizer = reload_tokenizer(Path(folder))
        made = step.run(tokenizer, Counts(**{str(need): value for need, value in counts.items()}))
        return Applied(made.tokenizer, made.tokenizer.front_end, made.frequencies, made)
