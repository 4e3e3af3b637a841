"""The chain of steps in one process: each of its values is the thing itself."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from vocabsmith.api.texts import MemoryCorpus
from vocabsmith.corpus import Part
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import Frequencies, token_frequencies
from vocabsmith.steps.chain import Applied, Chain
from vocabsmith.steps.step import InputName, Outline, Step, StepInputs
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class MemoryChain(Chain[Any]):
    corpus: MemoryCorpus | None
    held_out: Sequence[str] = ()

    def outline(self, tokenizer: Tokenizer) -> Outline:
        return Outline.of(tokenizer)

    def front_end(self, front_end: FrontEnd) -> FrontEnd:
        return front_end

    def words(self, front_end: FrontEnd, part: Part) -> pa.Table | None:
        if part == "held_out":
            return count_texts(self.held_out, front_end) if self.held_out else None
        return self.corpus and self.corpus.words(front_end)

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
        self, step: Step[Any], tokenizer: Tokenizer | None, given: dict[InputName, Any]
    ) -> Applied[Any]:
        if tokenizer is not None:
            # In the workflow a step reads saved files, and loading those fills in defaults.
            with tempfile.TemporaryDirectory() as folder:
                save_tokenizer(tokenizer, Path(folder))
                tokenizer = reload_tokenizer(Path(folder))
        made = step.run(tokenizer, StepInputs(**{str(name): one for name, one in given.items()}))
        return Applied(made.tokenizer, made.tokenizer.front_end, made.frequencies, made)
