"""What a subset knows about the corpus."""

from dataclasses import dataclass

import pyarrow as pa

from vocabsmith.counting.frequencies import Frequencies


@dataclass(frozen=True)
class Evidence:
    words: pa.Table
    frequencies: Frequencies
    held_out_words: pa.Table | None = None
    """Only its characters are used, and only where the base has no byte coverage."""
