"""Record the documents in which numbered words occur, until each word has enough of them."""

import numpy as np
from numpy.typing import NDArray

from vocabsmith.compiling import compiled
from vocabsmith.counting.scanning.spans import END_OF_TEXT
from vocabsmith.strings import grown

_NONE, _ENOUGH = 0, -1


class DocumentIndex:
    """For each word, a linked list of the hashes of its documents.

    An entry is a word with a document's hash, and points to that word's previous entry.
    """

    def __init__(self, enough: int) -> None:
        self._enough, self._size = enough, 1
        self._latest = np.zeros(0, np.int32)
        """By word: its latest entry."""
        self._words, self._previous = np.zeros(1, np.int32), np.zeros(1, np.int32)
        self._hashes = np.zeros(1, np.uint64)

    @property
    def nbytes(self) -> int:
        return 16 * self._size

    def add(self, numbers: NDArray[np.int32], hashes: NDArray[np.uint64], words: int) -> int:
        """Record the words of some documents, whose hashes start `hashes`. Returns how many
        documents ended. `words` is how many numbers there are so far."""
        room = self._size + len(numbers)
        self._latest, self._hashes = grown(self._latest, words), grown(self._hashes, room)
        self._words, self._previous = grown(self._words, room), grown(self._previous, room)
        entries = self._latest, self._words, self._previous, self._hashes
        self._size, ended = _add(numbers, hashes, *entries, self._size, self._enough)
        return ended

    def take(self, words: int) -> tuple[NDArray[np.int32], NDArray[np.uint64], NDArray[np.bool_]]:
        """Return the entries' words in order, their hashes, and for each word whether it has
        enough. Then start again."""
        order = 1 + np.argsort(self._words[1 : self._size], kind="stable")
        has_enough = grown(self._latest, words)[:words] == _ENOUGH
        self._latest, self._size = np.zeros(0, np.int32), 1
        return self._words[order], self._hashes[order], has_enough


@compiled
def _add(
    numbers: NDArray[np.int32],
    documents: NDArray[np.uint64],
    latest: NDArray[np.int32],
    words: NDArray[np.int32],
    previous: NDArray[np.int32],
    hashes: NDArray[np.uint64],
    size: int,
    enough: int,
) -> tuple[int, int]:
    document = 0
    for number in numbers:
        entry, held = latest[np.uint32(number)], 1
        if entry == _ENOUGH:
            continue
        if number == END_OF_TEXT:
            document += 1
            continue
        while entry != _NONE and hashes[entry] != documents[document]:
            entry, held = previous[entry], held + 1
        if entry != _NONE:
            continue
        if held >= enough:
            latest[number] = _ENOUGH
        else:
            words[size], previous[size], hashes[size] = number, latest[number], documents[document]
            latest[number] = size
            size += 1
    return size, document
