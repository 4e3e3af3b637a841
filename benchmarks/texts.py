"""The documents of corpus files, in any format that vocabsmith reads."""

from pathlib import Path

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.file_reader import read_documents


def read_texts(*paths):
    return [
        text
        for path in paths
        for documents in read_documents(Path(path), Corpus(files=[str(path)]), None, ReadLog())
        for text in documents.texts.to_pylist()
    ]
