"""Texts on which to hold the report's table of runtimes to the real ones."""

import random

from helpers.result_kinds import TEXTS
from vocabsmith.outputs.export.report import runtime_rows

_BITS = ["the", "cat", "ing", "zqzqz", "The", "'s", "'LL", "1", "2024", ".", ",", "...", "-", "("]
_BITS += ["é", "мир", "你好", "🙂", "<s>", "</s>", *[" "] * 8, "  ", "\n", "\n\n", "\t"]
_RANDOM = random.Random(0)
TRIED = [*TEXTS, *("".join(_RANDOM.choices(_BITS, k=8)) for _ in range(150))]


def row_of(runtime, result, base):
    return next(row for row in runtime_rows(result, base) if row["runtime"] == runtime.name)


def promised(runtime, result):
    """The texts that none of the table's exceptions covers."""
    caveats = list(runtime.caveats(result))
    return [text for text in TRIED if not any(one.applies(text) for one in caveats)]
