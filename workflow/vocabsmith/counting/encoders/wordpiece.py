"""WordPiece as compiled code: at each place, the longest piece that fits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY, compiled, longest_at, trie_of
from vocabsmith.strings import Bytes, string_buffers
from vocabsmith.tokenizer.tokenizer import Tokenizer


class WordPieceEncoder:
    """Encodes words with WordPiece. One that is unknown or too long is left to the library."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokens, prefix = pa.array(tokenizer.tokens, pa.large_string()), tokenizer.prefix or ""
        later = pc.utf8_slice_codeunits(tokens, len(prefix))
        later = pc.if_else(pc.starts_with(tokens, prefix), later, pa.scalar("", tokens.type))
        self._tries = trie_of(tokens), trie_of(later)
        self._longest = int(tokenizer.model["max_input_chars_per_word"])

    def __call__(self, words: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        data, offsets = string_buffers(words)
        return _encode(data.copy(), offsets, *self._tries, self._longest)


@compiled
def _encode(
    data: Bytes,
    offsets: NDArray[np.int64],
    first_pieces: NDArray[np.int64],
    later_pieces: NDArray[np.int64],
    longest: int,
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    ids, lengths, count = np.empty(len(data), np.int32), np.empty(len(offsets) - 1, np.int64), 0
    for word in range(len(lengths)):
        start, stop, length = offsets[word], offsets[word + 1], 0
        is_known = stop - start <= longest
        while is_known and start < stop:
            piece, start = longest_at(later_pieces if length else first_pieces, data, start, stop)
            ids[count + length], is_known = piece, piece != EMPTY
            length += 1
        lengths[word] = length if is_known else EMPTY
        count += length * is_known
    return ids[:count], lengths
