"""Running totals of strings, kept in Arrow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_PENDING_BYTES = 48 << 20


class Tally:
    """Memory follows the distinct strings, however many are added."""

    def __init__(self) -> None:
        self._strings: list[pa.Array] = []
        self._counts: list[NDArray[np.int64]] = []
        self._uncounted: list[pa.Array] = []
        self._pending_bytes = 0

    def add(self, strings: pa.Array, counts: NDArray[np.int64] | None = None) -> None:
        """Add each string once, or as many times as `counts` says."""
        if counts is None:
            self._uncounted.append(strings)
        else:
            self._strings.append(strings.cast(pa.large_string()))
            self._counts.append(counts)
        self._pending_bytes += strings.nbytes
        # Waiting for as much as is held already keeps the total work linear.
        if self._pending_bytes > max(_PENDING_BYTES, self._held_bytes()):
            self.totals()

    def totals(self) -> tuple[pa.Array, NDArray[np.int64]]:
        """The distinct strings, and the count of each."""
        if self._uncounted:
            counted = pc.value_counts(pa.chunked_array(self._uncounted))
            self._strings.append(counted.field("values").cast(pa.large_string()))
            self._counts.append(counted.field("counts").to_numpy())
            self._uncounted = []
        if not self._strings:
            return pa.array([], pa.large_string()), np.zeros(0, np.int64)
        encoded = pc.dictionary_encode(pa.concat_arrays(self._strings))
        counts = np.zeros(len(encoded.dictionary), np.int64)
        np.add.at(counts, encoded.indices.to_numpy(), np.concatenate(self._counts))
        self._strings, self._counts, self._pending_bytes = [encoded.dictionary], [counts], 0
        return encoded.dictionary, counts

    def _held_bytes(self) -> int:
        return int(self._strings[0].nbytes) if self._strings else 0
