"""Running totals of strings, kept in Arrow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_PENDING_BYTES = 160 << 20


class Tally:
    """Memory follows the distinct strings, however many are added."""

    def __init__(self) -> None:
        self._strings = pa.array([], pa.large_string())
        self._counts: NDArray[np.int64] = np.zeros(0, np.int64)
        self._single: list[pa.Array] = []
        self._weighted: list[tuple[pa.Array, NDArray[np.int64]]] = []
        self._pending_bytes = 0

    def add(self, strings: pa.Array, counts: NDArray[np.int64] | None = None) -> None:
        """Add each string once, or as many times as `counts` says."""
        if counts is None:
            self._single.append(strings)
        else:
            self._weighted.append((strings.cast(pa.large_string()), counts))
        self._pending_bytes += strings.nbytes
        # Waiting for as much as is held already keeps the total work linear.
        if self._pending_bytes > max(_PENDING_BYTES, self._strings.nbytes):
            self.totals()

    def totals(self) -> tuple[pa.Array, NDArray[np.int64]]:
        """The distinct strings, and the count of each."""
        if self._single:
            counted = pc.value_counts(pa.chunked_array(self._single))
            found = counted.field(0).cast(pa.large_string()), counted.field(1).to_numpy()
            if len(self._strings):
                self._weighted.append(found)
            else:
                self._strings, self._counts = found
        if self._weighted:
            strings, counts = zip((self._strings, self._counts), *self._weighted, strict=True)
            encoded = pc.dictionary_encode(pa.concat_arrays(strings))
            self._strings = encoded.dictionary
            self._counts = np.zeros(len(self._strings), np.int64)
            np.add.at(self._counts, encoded.indices.to_numpy(), np.concatenate(counts))
        self._single, self._weighted, self._pending_bytes = [], [], 0
        return self._strings, self._counts
