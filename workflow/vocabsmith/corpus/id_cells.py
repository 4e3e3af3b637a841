"""Cells of token ids to documents, which keep the ids beside their text."""

import re
import reprlib
from functools import cached_property
from typing import Any

from vocabsmith.corpus.documents import Documents, id_sample
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.corpus.text_cells import CellFault, TextReader
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.control_tokens import with_controls_renamed
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer


class IdReader(TextReader):
    """Decodes rows of the base's ids."""

    def __init__(self, base: Tokenizer, file: CorpusFile) -> None:
        super().__init__(base, file)
        self._base, self._encoder = base, Encoder.of(base)
        self._control_ids = {base.ids[name] for name in self._controls.names}

    def read(self, cells: Cells) -> Documents:
        rows, log = self._one_by_one(cells), cells.file.log
        log.is_undecided = False
        if not log.id_rows:
            log.id_rows = id_sample(rows)
        return Documents.of(list(map(self._quoted, self._encoder.decode(rows), rows)), rows)

    def _quoted(self, text: str, ids: list[int]) -> str:
        """Quote each control token in a row's text that ordinary ids spell."""
        spelt = len(self._controls.pattern.findall(text))
        if not spelt or spelt <= sum(map(self._control_ids.__contains__, ids)):
            return text
        return self._controls.from_renamed(self._renamed.decode([ids])[0])

    @cached_property
    def _renamed(self) -> Encoder:
        return Encoder.of(with_controls_renamed(self._base))

    def _documents_in(self, value: Any, beside: Json) -> list[Any]:
        if isinstance(value, str):
            parts = value.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
            if all(re.fullmatch(r"-?[0-9]{1,18}", part) for part in parts):
                value = list(map(int, parts))
        if not isinstance(value, list) or not set(map(type, value)) <= {int}:
            raise CellFault(f"holds {reprlib.repr(value)} where a list of token ids should be")
        if value and (min(value) < 0 or max(value) >= len(self._base)):
            stray = next(token_id for token_id in value if not 0 <= token_id < len(self._base))
            raise CellFault(
                f"has the id {stray}, but the base's ids run from 0 to {len(self._base) - 1}",
                "Use the base that made these ids",
            )
        return [value] if value else []
