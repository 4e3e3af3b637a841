"""Count the documents in which numbered words occur, and record them until each word has enough."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import compiled
from vocabsmith.counting.scanning.spans import END_OF_TEXT
from vocabsmith.counting.word_documents import document_lists, merged_documents
from vocabsmith.strings import grown

_NONE, _ENOUGH = 0, -1
# What is known of each word lies side by side, so that it is one read from memory.
_FIELDS = 4
_LATEST_ENTRY, _LATEST_DOCUMENT, _DOCUMENTS, _LISTED = range(_FIELDS)


class DocumentIndex:
    """For each word, a linked list of the hashes of its documents.

    An entry is a word with a document's hash, and points to that word's previous entry. Copies of
    a document may each have an entry, until the lists are taken.
    """

    def __init__(self, enough: int) -> None:
        self._enough, self._size, self._ended = enough, 1, 0
        self._known = np.zeros(0, np.int32)
        self._words, self._previous = np.zeros(1, np.int32), np.zeros(1, np.int32)
        self._hashes = np.zeros(1, np.uint64)

    @property
    def nbytes(self) -> int:
        return 16 * self._size

    def add(self, numbers: NDArray[np.int32], hashes: NDArray[np.uint64], words: int) -> int:
        """Record the words of some documents, whose hashes start `hashes`. Returns how many
        documents ended. `words` is how many numbers there are so far."""
        room = self._size + len(numbers)
        self._known, self._hashes = grown(self._known, _FIELDS * words), grown(self._hashes, room)
        self._words, self._previous = grown(self._words, room), grown(self._previous, room)
        entries = self._known, self._words, self._previous, self._hashes
        self._size, ended = _add(numbers, hashes, *entries, self._size, self._ended, self._enough)
        self._ended += ended
        return ended

    def take(self, words: int) -> tuple[pa.Array, NDArray[np.int64]]:
        """Return the columns `documents` and `in_documents`, and start again."""
        known = grown(self._known, _FIELDS * words)[: _FIELDS * words].reshape(words, _FIELDS)
        has_enough = known[:, _LATEST_ENTRY] == _ENOUGH
        listed = 1 + np.flatnonzero(~has_enough[self._words[1 : self._size]])
        order = listed[np.argsort(self._words[listed], kind="stable")]
        lists = document_lists(self._words[order], self._hashes[order], has_enough)
        self._known, self._size, self._ended = np.zeros(0, np.int32), 1, 0
        distinct = merged_documents(lists, np.arange(words), words, self._enough)
        return distinct, known[:, _DOCUMENTS].astype(np.int64)


@compiled
def _add(
    numbers: NDArray[np.int32],
    documents: NDArray[np.uint64],
    known: NDArray[np.int32],
    words: NDArray[np.int32],
    previous: NDArray[np.int32],
    hashes: NDArray[np.uint64],
    size: int,
    earlier: int,
    enough: int,
) -> tuple[int, int]:
    document = 0
    for number in numbers:
        if number == END_OF_TEXT:
            document += 1
            continue
        word, serial = np.uint64(_FIELDS * number), earlier + document + 1
        fields = known[word : word + np.uint64(_FIELDS)]
        fields[_DOCUMENTS] += fields[_LATEST_DOCUMENT] != serial
        fields[_LATEST_DOCUMENT] = serial
        entry = fields[_LATEST_ENTRY]
        if entry == _ENOUGH or (entry != _NONE and hashes[entry] == documents[document]):
            continue
        words[size], previous[size], hashes[size] = number, entry, documents[document]
        fields[_LATEST_ENTRY] = size
        fields[_LISTED] += 1
        # Copies are looked for only when the list may be long enough, and then at each doubling.
        times, rest = divmod(fields[_LISTED], enough)
        is_due = rest == 0 and times & (times - 1) == 0
        if is_due and _distinct(size, previous, hashes) >= enough:
            fields[_LATEST_ENTRY] = _ENOUGH
        size += 1
    return size, document


@compiled
def _distinct(entry: int, previous: NDArray[np.int32], hashes: NDArray[np.uint64]) -> int:
    found = set()
    while entry != _NONE:
        found.add(hashes[entry])
        entry = previous[entry]
    return len(found)
