"""Cells of text, chat messages or token ids to documents."""

from collections.abc import Iterable, Iterator

from vocabsmith import limits
from vocabsmith.config.corpus import Content
from vocabsmith.corpus.columns import content_of
from vocabsmith.corpus.documents import Documents
from vocabsmith.corpus.id_cells import IdReader
from vocabsmith.corpus.message_cells import ChatReader, TurnReader
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.corpus.selection.where import matching
from vocabsmith.corpus.text_cells import TextReader
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.tokenizer import Tokenizer


def documents_of(batches: Iterable[Cells], base: Tokenizer | None) -> Iterator[Documents]:
    """Turn cells into documents. The first cell that is not empty decides what all must hold.

    With a base, control tokens that are text are quoted. Without one, nothing knows them yet.
    """
    reader = None
    for cells in map(matching, batches):
        if reader is None and (content := content_of(cells.values, cells.file)):
            reader = _reader_for(content, base, cells.file)
        documents = (reader or TextReader(None, cells.file)).read(cells)
        documents.continues = cells.continues
        if len(documents):
            if documents.texts.nbytes > limits.MAX_DOCUMENT_BYTES:
                _check_sizes(documents, cells)
            yield documents
    if isinstance(reader, TurnReader):
        reader.name_missing_roles()


def _check_sizes(documents: Documents, cells: Cells) -> None:
    if any(text.as_buffer().size > limits.MAX_DOCUMENT_BYTES for text in documents.texts):
        longest = max(range(len(cells.values)), key=lambda row: len(str(cells.values[row])))
        raise limits.too_long(cells.file.place(cells.numbers[longest]))


def _reader_for(content: Content, base: Tokenizer | None, file: CorpusFile) -> TextReader:
    if content == "text":
        return TextReader(base, file)
    if base is None:
        raise VocabsmithError(
            f"{file.label} holds {content}, which only a base tokenizer can turn into text. "
            f"Set `content: {content}` on the corpus and use it with a `base`, "
            "or set `column` to one of plain text."
        )
    if content == "input_ids":
        return IdReader(base, file)
    return (TurnReader if file.settings.turns else ChatReader)(base, file)
