"""Wrong counts fail the check of the published frequencies."""

import re

import numpy as np
import pytest

from helpers.editing import reordered
from helpers.families import prose, small_tokenizer
from vocabsmith.checks.frequency_check import frequency_check
from vocabsmith.corpus.sample import TrainingEvidence
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.report.arrow_tables import TokenTable

TEXTS = prose()[:20]


@pytest.mark.parametrize(
    ("counted", "are_permuted", "detail"),
    [
        (TEXTS, True, "Each count is at least"),
        (TEXTS[:5], True, "Text was skipped or repeated"),
        (TEXTS * 2, True, "Text was skipped or repeated"),
        (TEXTS[10:11], True, "The table counts"),
        (TEXTS, False, "The table counts"),
    ],
    ids=["right", "text skipped", "text repeated", "other text", "under the old ids"],
)
def test_only_the_counts_of_the_whole_text_pass(counted, are_permuted, detail, tmp_path):
    base = small_tokenizer("byte-level")
    result, words = reordered(base, TEXTS).tokenizer, count_texts(counted, base.front_end)
    counts = token_frequencies(result if are_permuted else base, words)
    TokenTable(result, base, counts).write([table := tmp_path / "frequencies.arrow"])
    size = int((np.frombuffer("".join(TEXTS).encode(), np.uint8) > 32).sum())
    evidence = TrainingEvidence(texts=TEXTS[:2], nonspace_bytes=size, is_ids=False)
    check = frequency_check(table, result, words, [evidence], None)
    assert re.match(detail, check.detail) and check.passed is detail.startswith("Each")
