"""Sources of text, read as batches of documents."""

from typing import Literal, TypeAlias

Part: TypeAlias = Literal["train", "held_out"]
