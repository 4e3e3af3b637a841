"""Cut spans at the matches of a pattern."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocabsmith.compiling import compiled, eight_at, lowest_bit
from vocabsmith.counting.scanning.automata import END, ENDS, RESTARTS, Automaton
from vocabsmith.counting.scanning.patterns import Pattern
from vocabsmith.counting.scanning.spans import (
    START,
    STOP,
    TAG,
    TEXT,
    SpanBatch,
    Spans,
    character_at,
    put,
)
from vocabsmith.strings import Bytes

Marks: TypeAlias = NDArray[np.uint8]
MATCH, CONTINUES = 1, 2
"""The bits of a span's mark: it is a match; it is not the first span cut from its parent."""
_LONG_ATTEMPT = 32
_STRETCH = 62
"""With a pair that reaches one byte further, its places fit the bits of a positive number."""
# By behaviour, the pairs that are joined: whether the first is a match, and whether the second is.
_JOINED = {
    "Isolated": (),
    "Removed": (),
    "Contiguous": ((0, 0), (1, 1)),
    "MergedWithPrevious": ((0, 1),),
    "MergedWithNext": ((1, 0),),
}


class Finder:
    def __init__(self, pattern: Pattern) -> None:
        self._automaton = Automaton(pattern)

    def isolate(self, batch: SpanBatch) -> tuple[Spans, Marks]:
        """Return the spans of the matches and of the text between them, in order."""
        self._automaton.learn(batch.characters)
        table, classes = self._automaton.table, self._automaton.classes.of_character
        if not table[1, classes[batch.characters]].any():
            return batch.spans.copy(), np.zeros(len(batch.spans), np.uint8)
        marks = np.empty(len(found := batch.room()), np.uint8)
        steps = classes, self._automaton.pair_columns, table.ravel(), self._automaton.flags
        count = _isolate(batch.data, batch.spans, *steps, table.shape[1], found, marks)
        return found[:count], marks[:count]


class Split:
    def __init__(self, pattern: Pattern, behavior: str = "Isolated", invert: bool = False) -> None:
        self._finder, self._is_isolating = Finder(pattern), behavior == "Isolated"
        self._removed = int(not invert) if behavior == "Removed" else -1
        self._joins = np.zeros((2, 2), np.bool_)
        for first, second in _JOINED[behavior]:
            self._joins[first ^ invert, second ^ invert] = True

    def __call__(self, batch: SpanBatch) -> SpanBatch:
        spans, marks = self._finder.isolate(batch)
        count = (
            len(spans) if self._is_isolating else _join(spans, marks, self._joins, self._removed)
        )
        return batch.with_spans(spans[:count])


@compiled
def _isolate(
    data: Bytes,
    spans: Spans,
    classes: NDArray[np.int32],
    pair_columns: NDArray[np.uint16],
    table: NDArray[np.uint32],
    flags: NDArray[np.uint8],
    first_state: int,
    found: Spans,
    marks: Marks,
) -> int:
    # Up to `explored`, the state in which a long attempt passed each place and then found nothing.
    # Without it, a pattern such as .*\n would take quadratic time on a text with no line feed.
    count, hopeless = 0, np.empty(len(data), np.uint32)
    for row in range(len(spans)):
        start, stop, tag = int(spans[row, START]), int(spans[row, STOP]), int(spans[row, TAG])
        first_row, explored = count, 0
        if tag != TEXT:
            marks[count] = 0
            count = put(found, count, start, stop, tag)
        while start < stop and tag == TEXT:
            state, at, end = np.uint32(first_state), start, start
            while state and at < stop:
                # The restarts of a stretch are gathered as bits, which spares a store at each step.
                first, last, restarts = at, min(at + _STRETCH, stop), 0
                while state and at < last:
                    column, following = np.uint32(pair_columns[eight_at(data, at) & 0xFFFF]), at + 2
                    if not column or following > stop or at < explored:
                        if at < explored and hopeless[at] == state:
                            state = np.uint32(0)
                            break
                        code, following = character_at(data, at)
                        column = np.uint32(classes[code])
                    cell = np.uint64(state) + np.uint64(column)
                    step = int(flags[cell])
                    restarts |= (step & (3 * RESTARTS)) << (at - first)
                    end = at + (step >= 2 * ENDS) if step >= ENDS else end
                    state, at = table[cell], following
                while restarts:
                    cut, restarts = first + lowest_bit(restarts), restarts & (restarts - 1)
                    marks[np.uint32(count)] = CONTINUES | MATCH
                    count, start = put(found, count, start, cut, TEXT), cut
            end = stop if flags[state + END] & ENDS else end
            if at - end > _LONG_ATTEMPT:
                _note_states(data, start, end, at, classes, table, first_state, hopeless)
                explored = max(explored, at)
            mark = CONTINUES | MATCH
            if end == start:
                end, mark = character_at(data, start)[1], CONTINUES
                while end < stop:
                    code, following = character_at(data, end)
                    if table[np.uint32(first_state + classes[code])]:
                        break
                    end = following
                if count > first_row and marks[count - 1] == CONTINUES:
                    count -= 1
                    start = found[count, START]
            marks[np.uint32(count)] = mark
            count, start = put(found, count, start, end, TEXT), end
        if count > first_row:
            marks[first_row] &= MATCH
    return count


@compiled
def _note_states(
    data: Bytes,
    at: int,
    end: int,
    stop: int,
    classes: NDArray[np.int32],
    table: NDArray[np.uint32],
    state: int,
    states: NDArray[np.uint32],
) -> None:
    """Record the states that an attempt from `at` to `stop` passed after its match's `end`."""
    while at < stop:
        states[at] = state if at > end else 0
        code, at = character_at(data, at)
        state = int(table[state + classes[code]])


@compiled
def _join(spans: Spans, marks: Marks, joins: NDArray[np.bool_], removed: int) -> int:
    """Join and remove spans in place, as a split's behaviour asks. Returns how many are left."""
    count = 0
    for row in range(len(spans)):
        is_match, tag = marks[row] & MATCH, int(spans[row, TAG])
        if marks[row] & CONTINUES and joins[marks[row - 1] & MATCH, is_match]:
            spans[count - 1, STOP] = spans[row, STOP]
        elif is_match != removed or tag != TEXT:
            count = put(spans, count, int(spans[row, START]), int(spans[row, STOP]), tag)
    return count
