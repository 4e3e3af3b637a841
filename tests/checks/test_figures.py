"""Figures on words and characters, small enough to count by hand."""

import random
from itertools import accumulate

import pytest

from helpers.editing import subsetted
from helpers.families import FOREIGN, prose, small_tokenizer
from helpers.tiny_models import byte_tokenizer, word_tokenizer
from vocabsmith.checks.character_figures import lost_share, split_share
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.word_figures import damaged_words, single_token_share
from vocabsmith.tokenizer.files import save_tokenizer


@pytest.fixture
def saved(tmp_path_factory):
    def saved(tokenizer):
        save_tokenizer(tokenizer, folder := tmp_path_factory.mktemp("tokenizer"))
        return ReloadedTokenizer(folder)

    return saved


def test_a_word_is_one_token_only_if_that_token_is_known(saved):
    assert single_token_share(saved(word_tokenizer("<unk> a cat")), ["a cat a dog 12"]) == 3 / 4
    assert single_token_share(saved(byte_tokenizer()), ["a bc, d 你"]) == 2 / 4
    assert single_token_share(saved(byte_tokenizer()), ["12 !"]) is None


def test_damaged_words_are_whole_words_and_not_the_dropped_pieces(saved):
    base = byte_tokenizer(["nger"], 3)
    result = base.with_tokens(token for token in base.tokens if token != "nger")
    found = damaged_words(saved(base), saved(result), ["a finger, a singer and a finger"])
    assert [(word["word"], word["count"]) for word in found] == [("finger", 2), ("singer", 1)]
    assert found[0]["before"] == ["f", "i", "nger"] and "".join(found[0]["after"]) == "finger"
    assert damaged_words(saved(result), saved(base), ["a finger"]) == []


def test_a_word_that_became_unknown_is_damaged_though_no_longer(saved):
    base, result = word_tokenizer("<unk> a cat"), word_tokenizer("<unk> a")
    (found,) = damaged_words(saved(base), saved(result), ["a cat a dog"])
    assert (found["word"], found["after"]) == ("cat", ["<unk>"])


@pytest.mark.parametrize("family", ["byte-level", "llama2", "fallback-split"])
def test_split_characters_are_those_with_a_cut_inside(saved, family):
    subject, letters = saved(small_tokenizer(family)), [*FOREIGN[0], *"🙂ñ語"]
    tokenizer = subject.tokenizer
    for seed in range(20):
        text = "".join(random.Random(seed).choices(letters, k=40))
        pieces = [tokenizer.token_bytes(token) for token in subject.tokens([text])[0]]
        whole = b"".join(pieces).decode()
        ends, cuts = list(accumulate(len(c.encode()) for c in whole)), accumulate(map(len, pieces))
        split = {min(end for end in ends if end > cut) for cut in cuts if cut not in ends}
        assert split_share(subject, [text]) == len(split) / 40


def test_lost_characters_are_those_that_decoding_does_not_bring_back(saved):
    words = saved(word_tokenizer("<unk> a cat"))
    assert lost_share(words, ["a cat"]) == lost_share(words, ["a\ncat"]) == 0
    assert lost_share(words, ["a cat dog"]) == 3 / 9
    assert lost_share(words, ["a    cat"]) == 3 / 8
    base = small_tokenizer("byte-level")
    assert lost_share(saved(base), [*prose()[:3], *FOREIGN]) == 0
    replacing = subsetted(base, prose()[:9], size=20, dropped="replace", replacement="the")
    assert lost_share(saved(replacing.tokenizer), ["xyz the qq"]) == 5 / 10
