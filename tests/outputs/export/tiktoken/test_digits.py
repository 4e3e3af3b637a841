"""`split_digits` gives the same ids in tiktoken, which takes only one pattern."""

import random

import pytest

from helpers.editing import ids_of
from helpers.training import trained
from vocabsmith.outputs.export.tiktoken.formats import RANKS_FILE
from vocabsmith.outputs.export.tiktoken.runtime import TiktokenRuntime
from vocabsmith.tokenizer.components import part_types

pytest.importorskip("tiktoken")

PIECES = ["1", "23", "٣", "½", " ", "  ", "\t", "\n", "\r\n", "a", "Bc", "'s", ".", "/", "e\u0301"]
DRAW = random.Random(0)
TEXTS = ["".join(DRAW.choices(PIECES, k=12)) for _ in range(1500)]
NAMED = ["qwen35", "qwen", "gpt4", "gpt4o", "gpt2"]


@pytest.mark.parametrize(
    ("split", "superwords"),
    [*((split, 0) for split in (*NAMED, "whitespace", "none")), *((one, 0.3) for one in NAMED)],
)
def test_tiktoken_cuts_digits_apart_as_the_result_does(tmp_path, split, superwords):
    settings = {"split": split, "superwords": superwords, "split_digits": True}
    result, runtime = trained(TEXTS, size=450, **settings).tokenizer, TiktokenRuntime()
    assert runtime.obstacle(result) is None
    runtime.write(result, tmp_path)
    assert runtime.encode(tmp_path / RANKS_FILE, TEXTS, result) == ids_of(result, TEXTS)
    assert len(ids_of(result, ["2323"])[0]) == 4


@pytest.mark.parametrize("split", [None, "qwen", "gpt4"])
def test_a_split_that_can_do_it_alone_needs_no_second_pattern(split):
    result = trained(TEXTS, size=300, split=split, split_digits=True).tokenizer
    assert part_types(result.pre_tokenizer) == ["Split", "ByteLevel"]
