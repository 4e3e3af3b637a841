"""Find added tokens as `tokenizers` does: the longest at the leftmost place, then its options."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY, compiled, longest_at, trie_of
from vocabsmith.counting.scanning.automata import Classes
from vocabsmith.counting.scanning.characters import whitespace, word_characters
from vocabsmith.counting.scanning.spans import (
    START,
    STOP,
    TAG,
    TEXT,
    SpanBatch,
    Spans,
    character_at,
    put,
    without_empty,
)
from vocabsmith.strings import Bytes
from vocabsmith.tokenizer.front_end import AddedToken

_TAG, _SINGLE_WORD, _LSTRIP, _RSTRIP = range(4)


class MatchAdded:
    """Cuts out added tokens, which are given by their tags."""

    def __init__(self, tokens: Mapping[int, AddedToken]) -> None:
        contents = [token.content for token in tokens.values()]
        self._trie = trie_of(pa.array(contents, pa.large_string()))
        options = [(tag, t.single_word, t.lstrip, t.rstrip) for tag, t in tokens.items()]
        self._options = np.array(options, np.int64)
        self._classes = Classes({whitespace, word_characters})
        self._first_characters = {ord(content[0]) for content in contents}
        self._may_start = np.zeros((256, 256), np.bool_)
        for first, *rest in map(str.encode, contents):
            self._may_start[first, rest[0] if rest else slice(None)] = True
        self._ranges = np.array(
            [(min(b), max(b) - min(b)) for b in self._may_start.nonzero()], np.uint8
        )

    def __call__(self, batch: SpanBatch) -> SpanBatch:
        if self._first_characters.isdisjoint(batch.characters.tolist()):
            return batch
        if self._options[:, _SINGLE_WORD:].any():
            self._classes.learn(batch.characters)
        classes, found = self._classes, batch.room()
        tokens = self._ranges, self._may_start, self._trie, self._options
        sets = classes.of_character, classes.within(whitespace), classes.within(word_characters)
        return batch.with_spans(found[: _match(batch.data, batch.spans, *tokens, *sets, found)])


class Strip:
    """The Strip normalizer, which takes whitespace off as an added token's options do."""

    def __init__(self, *, left: bool, right: bool) -> None:
        self._sides, self._classes = (left, right), Classes({whitespace})

    def __call__(self, batch: SpanBatch) -> SpanBatch:
        self._classes.learn(batch.characters)
        spans, sets = (
            batch.spans.copy(),
            (self._classes.of_character, self._classes.within(whitespace)),
        )
        _strip(batch.data, spans, *self._sides, *sets)
        return batch.with_spans(without_empty(spans))


@compiled
def _match(
    data: Bytes,
    spans: Spans,
    ranges: Bytes,
    may_start: NDArray[np.bool_],
    trie: NDArray[np.int64],
    options: NDArray[np.int64],
    classes: NDArray[np.int32],
    is_space: NDArray[np.bool_],
    is_word: NDArray[np.bool_],
    found: Spans,
) -> int:
    count = 0
    for row in range(len(spans)):
        first, stop, tag = int(spans[row, START]), int(spans[row, STOP]), int(spans[row, TAG])
        at, done = first if _has_pair_within(data, first, stop, ranges) else stop, first
        while at < stop and tag == TEXT:
            while at < stop and not may_start[data[np.uint32(at)], data[np.uint32(at + 1)]]:
                at += 1
            start = at
            token, at = longest_at(trie, data, start, stop)
            if token == EMPTY or (
                options[token, _SINGLE_WORD]
                and (
                    _run_start(data, max(first, start - 1), start, classes, is_word) < start
                    or _run_end(data, at, min(at + 1, stop), classes, is_word) > at
                )
            ):
                continue
            if options[token, _LSTRIP]:
                start = _run_start(data, done, start, classes, is_space)
            if done < start:
                count = put(found, count, done, start, TEXT)
            # The search goes on from the token's own end, even where it has taken whitespace.
            done = _run_end(data, at, stop, classes, is_space) if options[token, _RSTRIP] else at
            count = put(found, count, done, done, options[token, _TAG])
        if done < stop or tag != TEXT:
            count = put(found, count, done, stop, tag)
    return count


@compiled
def _has_pair_within(data: Bytes, start: int, stop: int, ranges: Bytes) -> bool:
    """Tell whether two bytes in a row lie in these ranges. It takes many bytes at a step."""
    (first, first_width), (second, second_width), found = ranges[0], ranges[1], np.uint8(0)
    for at in range(start, stop):
        one, other = (
            np.uint8(data[np.uint64(at)] - first),
            np.uint8(data[np.uint64(at + 1)] - second),
        )
        found = np.uint8(found | ((one <= first_width) & (other <= second_width)))
    return bool(found)


@compiled
def _strip(
    data: Bytes,
    spans: Spans,
    left: bool,
    right: bool,
    classes: NDArray[np.int32],
    is_space: NDArray[np.bool_],
) -> None:
    for row in range(len(spans)):
        start, stop = int(spans[row, START]), int(spans[row, STOP])
        start = _run_end(data, start, stop, classes, is_space) if left else start
        stop = _run_start(data, start, stop, classes, is_space) if right else stop
        spans[row, START], spans[row, STOP] = start, stop


@compiled
def _run_end(
    data: Bytes, at: int, stop: int, classes: NDArray[np.int32], is_within: NDArray[np.bool_]
) -> int:
    while at < stop:
        code, following = character_at(data, at)
        if not is_within[classes[code]]:
            break
        at = following
    return at


@compiled
def _run_start(
    data: Bytes, start: int, at: int, classes: NDArray[np.int32], is_within: NDArray[np.bool_]
) -> int:
    while at > start:
        before = at - 1
        while data[before] >> 6 == 2:
            before -= 1
        if not is_within[classes[character_at(data, before)[0]]]:
            break
        at = before
    return at
