"""Chats with marked turns to ids, and to the mask of the tokens that are learnt."""

from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.tokens.framing import end_of_text_id, opening_ids, unframer
from vocabsmith.tokenizer.control_tokens import QUOTE, ControlTokens, with_controls_renamed
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turn_marks import MARK

Mask: TypeAlias = NDArray[np.uint8]
MASK = np.dtype(np.uint8)


class MaskingEncoder:
    """Encodes and frames chats with `tokenizers`, whose offsets tell each token's text."""

    def __init__(self, tokenizer: Tokenizer, *, bos: bool) -> None:
        self._tokenizer, self._controls = tokenizer, ControlTokens(tokenizer.added)
        self._opening, self._end = opening_ids(tokenizer, bos=bos), end_of_text_id(tokenizer)
        self._unframe = unframer(tokenizer, "messages")

    def encode(self, marked: str) -> tuple[list[int], Mask]:
        """Return a chat's ids with the tokens around it, and a 1 for each that is learnt."""
        pieces = marked.split(MARK)
        text, bounds = self._unframe("".join(pieces)), [0, *accumulate(map(len, pieces))]
        # The end-of-text token is learnt where it ends a turn, or where no other token does.
        ends_turn = len(pieces) > 1 and bounds[-2] >= len(text)
        ends_turn &= bounds[-2] > len(text) or not text.endswith(tuple(self._controls.names))
        pieces = [text[start:stop] for start, stop in pairwise(bounds)]
        encoder = self._renamed if QUOTE in text else self._plain
        pieces = list(map(self._controls.for_renamed, pieces)) if QUOTE in text else pieces
        ((ids, offsets),) = encoder.encode_with_offsets(["".join(pieces)])
        opening = [] if ids[: len(self._opening)] == self._opening else self._opening
        mask = np.concatenate([np.zeros(len(opening)), _mask(pieces, offsets), [ends_turn]])
        return [*opening, *ids, self._end], mask.astype(MASK)

    @cached_property
    def _plain(self) -> Encoder:
        # A post-processor may trim the spaces off the offsets.
        return Encoder.of(replace(self._tokenizer, post_processor=None))

    @cached_property
    def _renamed(self) -> Encoder:
        return Encoder.of(with_controls_renamed(self._tokenizer))


def _mask(pieces: list[str], offsets: list[tuple[int, int]]) -> NDArray[np.bool_]:
    """Tell which tokens lie in the odd pieces. One may reach out of those only by whitespace."""
    text, (starts, stops) = "".join(pieces), np.array(offsets, np.int64).reshape(-1, 2).T
    is_learnt = np.repeat(np.arange(len(pieces)) % 2, list(map(len, pieces)))
    before = np.append(0, is_learnt.cumsum())
    inside = before[stops] - before[starts]
    for at in np.flatnonzero((inside > 0) & (inside < stops - starts)):
        outside = "".join(text[i] for i in range(starts[at], stops[at]) if not is_learnt[i])
        if outside.strip():
            raise VocabsmithError(
                f"tokenize.loss: the token {text[starts[at] : stops[at]]!r} is partly in a turn "
                f"and partly outside it, in {text[max(starts[at] - 30, 0) : stops[at] + 30]!r}. So "
                "no mask could be exact. Use a chat template that sets turns apart by control "
                "tokens (the step `special` sets one), or remove loss."
            )
    return np.asarray(inside > 0)
