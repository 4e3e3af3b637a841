"""A pattern as a table of states, which finds what a backtracking matcher would.

A state is the list of what may still have to match, best first. A match cuts off everything after
it in that list. Characters that are in the same sets of the pattern share a class.
"""

import sys
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocabsmith.counting.scanning.characters import CharacterSet
from vocabsmith.counting.scanning.patterns import (
    Choice,
    Lookahead,
    Pattern,
    Repeat,
    Unsupported,
    can_be_empty,
    end_of_text,
    sets_in,
)
from vocabsmith.errors import VocabsmithError

_Class: TypeAlias = frozenset[CharacterSet]
_State: TypeAlias = tuple[Pattern, ...]
_MOST_STATES, _MOST_PAIR_CELLS = 5000, 1 << 20
END = 0
"""The class of the end of a text. In `of_character`, it marks a character that has none yet."""
RESTARTS, ENDS = 1, 4
"""The flags of a step. ENDS: a match ends before this character. RESTARTS: it can go no further,
and the next state is that of a new match. Most words end so, and the scanner then needs no branch.
The bit above each says the same of a pair's second character."""


class Classes:
    """Sorts characters into classes as they occur. Asking about all would take seconds."""

    def __init__(self, sets: set[CharacterSet]) -> None:
        self._sets = sets
        self.numbers: dict[_Class, int] = {frozenset([end_of_text]): END}
        self.of_character = np.zeros(sys.maxunicode + 1, np.int32)

    def learn(self, codes: NDArray[np.int32]) -> None:
        if new := "".join(map(chr, codes[self.of_character[codes] == END].tolist())):
            members = {one: one(new) for one in self._sets}
            for character in new:
                sets = frozenset(one for one, found in members.items() if character in found)
                self.of_character[ord(character)] = self.numbers.setdefault(sets, len(self.numbers))

    def within(self, one: CharacterSet) -> NDArray[np.bool_]:
        """Tell for each class whether its characters are in this set."""
        return np.array([one in sets for sets in self.numbers])


class Automaton:
    """A pattern's table of states, which grows as new classes of character occur.

    A cell of `table` has the start of the next state's row, and the same cell of `flags` has that
    step's flags. The first row is the dead end, and the second the start. There is a column for
    each class, and one for each pair of classes of ASCII, which takes two characters at a step.
    """

    def __init__(self, pattern: Pattern) -> None:
        if can_be_empty(pattern):
            raise Unsupported("a pattern that can match empty text")
        self._pattern, self.classes = pattern, Classes(sets_in(pattern))
        self.classes.learn(np.arange(128, dtype=np.int32))
        self._build(_MOST_STATES)

    def learn(self, codes: NDArray[np.int32]) -> None:
        known = len(self.classes.numbers)
        self.classes.learn(codes)
        if len(self.classes.numbers) > known:
            try:
                self._build(20 * _MOST_STATES)
            except Unsupported as obstacle:
                raise VocabsmithError(
                    f"The tokenizer has {obstacle}. Shorten its counted repeats, such as {{20}}."
                ) from None

    def _build(self, most_states: int) -> None:
        following, flags = self._steps(most_states)
        ascii_classes = self.classes.of_character[:128]
        width, count = following.shape[1], ascii_classes.max() + 1
        columns = np.zeros((256, 256), np.uint16)
        if len(following) * count**2 <= _MOST_PAIR_CELLS:
            columns[:128, :128] = width + ascii_classes * count + ascii_classes[:, None]
            second = following[:, :count, None], np.arange(count)
            both = flags[:, :count, None] | flags[second] << 1
            flags = np.hstack([flags, both.reshape(len(flags), -1)])
            following = np.hstack([following, following[second].reshape(len(flags), -1)])
        self.table = (following * following.shape[1]).astype(np.uint32)
        self.flags = flags.astype(np.uint8).ravel()
        self.pair_columns = columns.ravel()
        """By two bytes, read as a little-endian number: their column, or 0 if they have none."""

    def _steps(self, most_states: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the next state and the flags, by state and class."""
        states: list[_State] = [(), (self._pattern,)]
        numbers, cells = {state: n for n, state in enumerate(states)}, []
        for state in states:
            for sets in self.classes.numbers:
                reached, has_matched = _advance(state, sets)
                if reached not in numbers:
                    numbers[reached] = len(states)
                    states.append(reached)
                cells.append((numbers[reached], has_matched))
            if len(states) > most_states:
                raise Unsupported(f"a regex with over {most_states:,} states")
        following, ends = np.array(cells).T.reshape(2, len(states), -1)
        restarts = ends & (following == 0) & (following[1] > 0)
        return np.where(restarts, following[1], following), ENDS * ends | RESTARTS * restarts


def _advance(state: _State, sets: _Class) -> tuple[_State, bool]:
    """The state after a character that is in `sets`, and whether a match ends before it."""
    following: dict[Pattern, None] = {}
    pending, seen = list(reversed(state)), set()
    while pending:
        if not (pattern := pending.pop()):
            return tuple(following), True
        if pattern in seen:
            continue
        seen.add(pattern)
        rest = pattern[1:]
        match pattern[0]:
            case Choice(options):
                pending += [option + rest for option in reversed(options)]
            case Repeat(body, is_lazy):
                pending += [body + pattern, rest] if is_lazy else [rest, body + pattern]
            case Lookahead(wanted, is_negative):
                pending += [rest] * (wanted.isdisjoint(sets) == is_negative)
            case one if one in sets:
                following[rest] = None
    return tuple(following), False
