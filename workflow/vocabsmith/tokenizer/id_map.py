"""Which of a base's tokens each token of a result is."""

import numpy as np
from numpy.typing import NDArray

from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

NO_ID = -1


def base_ids(base: Tokenizer, result: Tokenizer) -> NDArray[np.int64]:
    """For each id of `result`: the id of the base's token with the same bytes and role, or NO_ID.

    Every step keeps its base's way of spelling tokens, so this is the composition of the steps'
    own maps, and it also finds a token that one step dropped and a later one learnt again.
    """
    return np.array(
        [
            base.ids.get(token, NO_ID)
            if (token in base.special_tokens) == (token in result.special_tokens)
            and not is_placeholder(token)
            else NO_ID
            for token in result.tokens
        ],
        dtype=np.int64,
    )


def result_ids(base: Tokenizer, result: Tokenizer) -> NDArray[np.int64]:
    """For each id of `base`: that token's id in `result`, or NO_ID."""
    return base_ids(result, base)
