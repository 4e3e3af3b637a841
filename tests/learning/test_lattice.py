from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vocabsmith.counting.words import word_table
from vocabsmith.learning.lattice import Lattice
from vocabsmith.learning.sequences import as_characters
from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.tokenizer import Tokenizer


def spelt_by_tokenizers(words, costs):
    scores = {piece: -float(cost) for piece, cost in costs.items()}
    model = Tokenizer(tuple(costs), {"type": "Unigram"}, scores=scores)
    return [[model.tokens[i] for i in ids] for ids in WordEncoder(model).encode(words)]


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    st.dictionaries(st.text("abc", min_size=1, max_size=12), st.integers(1, 9), min_size=1),
    st.dictionaries(st.text("abc", min_size=2, max_size=4), st.booleans(), max_size=15),
    st.integers(0, 1000),
)
def test_cheapest_spellings_are_those_of_tokenizers(words, longer, seed):
    pieces = ["a", "b", "c", *longer]
    usable = np.array([True] * 3 + list(longer.values()))
    costs = np.random.default_rng(seed).integers(1, 10**9, len(pieces))
    in_use = {p: int(cost) for p, cost, use in zip(pieces, costs, usable, strict=True) if use}
    plain = Tokenizer((), {"type": "Unigram"})
    lattice = Lattice(as_characters(word_table(words), plain, "abc"), pieces)

    expected = Counter()
    for word, spelling in zip(words, spelt_by_tokenizers(list(words), in_use), strict=True):
        expected.update(spelling * words[word])
    assert lattice.counts(usable, costs).tolist() == [expected[piece] for piece in pieces]

    detours = lattice.detours(usable, costs)
    for position, piece in enumerate(longer, 3):
        others = {other: cost for other, cost in in_use.items() if other != piece}
        (spelling,) = spelt_by_tokenizers([piece], others)
        assert detours.lengths[position] == len(spelling)
        assert detours.costs[position] == sum(others[part] for part in spelling)
