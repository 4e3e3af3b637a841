"""Cells of text, chat messages or token ids to documents."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from vocabsmith import limits
from vocabsmith.config.corpus import Content
from vocabsmith.corpus.columns import content_of
from vocabsmith.corpus.documents import Documents, id_sample
from vocabsmith.corpus.message_cells import MessageCells, TurnCells
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.corpus.text_cells import CellFault, TextCells, shown
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json

if TYPE_CHECKING:
    from vocabsmith.tokenizer.encoder import Encoder
    from vocabsmith.tokenizer.tokenizer import Tokenizer


def documents_of(batches: Iterable[Cells], base: "Tokenizer | None") -> Iterator[Documents]:
    """The first cell that is not empty decides what all of them must hold.

    With a base, control tokens that are text are quoted. Without one, nothing knows them yet.
    """
    reader = TextCells()
    content = None
    for cells in batches:
        if content is None and (content := content_of(cells.values, cells.file)):
            reader = _reader_for(content, base, cells.file)
        documents = reader.read(cells)
        documents.continues = cells.continues
        if len(documents):
            if documents.texts.nbytes > limits.MAX_DOCUMENT_BYTES:
                _check_sizes(documents, cells)
            yield documents
    if isinstance(reader, TurnCells):
        reader.name_missing_roles()


def _check_sizes(documents: Documents, cells: Cells) -> None:
    if any(text.as_buffer().size > limits.MAX_DOCUMENT_BYTES for text in documents.texts):
        longest = max(range(len(cells.values)), key=lambda row: len(str(cells.values[row])))
        raise limits.too_long(cells.file.place(cells.numbers[longest]))


def _reader_for(content: Content, base: "Tokenizer | None", file: CorpusFile) -> TextCells:
    if content == "text":
        means_tokens = file.settings.control_tokens == "tokens"
        return TextCells() if base is None or means_tokens else _QuotedCells(base)
    if base is None:
        raise VocabsmithError(
            f"{file.label} holds {content}, which only a base tokenizer can turn into text. "
            f"Set `content: {content}` on the corpus and use it with a `base`, "
            "or set `column` to one of plain text."
        )
    if content == "input_ids":
        return _IdCells(base, file)
    return (TurnCells if file.settings.turns else MessageCells)(base, file)


class _QuotedCells(TextCells):
    """Plain text in a corpus that also has chats or ids."""

    def __init__(self, base: "Tokenizer") -> None:
        from vocabsmith.tokenizer.control_tokens import ControlTokens

        self._controls = ControlTokens(base.added)

    def read(self, cells: Cells) -> Documents:
        texts = super().read(cells).texts.to_pylist()
        return Documents.of(list(map(self._controls.quote, texts)))


class _IdCells(TextCells):
    def __init__(self, base: "Tokenizer", file: CorpusFile) -> None:
        from vocabsmith.tokenizer.control_tokens import ControlTokens
        from vocabsmith.tokenizer.encoder import Encoder

        self._base, self._encoder, self._size = base, Encoder.of(base), len(base)
        self._controls = ControlTokens(
            () if file.settings.control_tokens == "tokens" else base.added
        )
        self._control_ids = {base.ids[name] for name in self._controls.names}

    def read(self, cells: Cells) -> Documents:
        rows, log = self._one_by_one(cells), cells.file.log
        log.is_undecided = False
        if not log.id_rows:
            log.id_rows = id_sample(rows)
        return Documents.of(list(map(self._quoted, self._encoder.decode(rows), rows)), rows)

    def _quoted(self, text: str, ids: list[int]) -> str:
        """A row's text, in which a control token that ordinary ids spell stays text."""
        spelt = len(self._controls.pattern.findall(text))
        if not spelt or spelt <= sum(map(self._control_ids.__contains__, ids)):
            return text
        return self._controls.from_renamed(self._renamed.decode([ids])[0])

    @cached_property
    def _renamed(self) -> "Encoder":
        from vocabsmith.tokenizer.control_tokens import with_controls_renamed
        from vocabsmith.tokenizer.encoder import Encoder

        return Encoder.of(with_controls_renamed(self._base))

    def _documents_in(self, value: Any, beside: Json) -> list[Any]:
        if isinstance(value, str):
            parts = value.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
            if all(re.fullmatch(r"-?[0-9]{1,18}", part) for part in parts):
                value = list(map(int, parts))
        if not isinstance(value, list) or not set(map(type, value)) <= {int}:
            raise CellFault(f"holds {shown(value)} where a list of token ids should be")
        if value and (min(value) < 0 or max(value) >= self._size):
            stray = next(token_id for token_id in value if not 0 <= token_id < self._size)
            raise CellFault(
                f"has the id {stray}, but the base's ids run from 0 to {self._size - 1}",
                "Use the base that made these ids",
            )
        return [value] if value else []
