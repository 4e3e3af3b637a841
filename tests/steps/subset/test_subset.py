from dataclasses import replace

import numpy as np
import pytest
from tokenizers import Tokenizer, models
from tokenizers.processors import TemplateProcessing

from helpers.editing import bpe, ids_of, oracle, subsetted, tokens_of
from helpers.families import FOREIGN, prose, small_tokenizer
from helpers.real_tokenizers import real_tokenizer
from helpers.tiny_models import as_tokenizer, word_tokenizer
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.subset import selection
from vocabsmith.steps.subset.edit import subset
from vocabsmith.steps.subset.protection import CorpusCounts
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.chat import render_chat
from vocabsmith.tokenizer.front_end import AddedToken

CAT = ("c a t ca cat", "c+a ca+t")


def test_a_dropped_token_is_spelt_from_its_parts():
    result = subsetted(bpe(*CAT), drop_tokens=["cat"]).tokenizer
    assert tokens_of(result, "cat") == ["ca", "t"]
    assert result.to_spec()["model"]["vocab"] == {"c": 0, "a": 1, "t": 2, "ca": 3}
    assert result.merges == (("c", "a"),)


def test_what_is_built_from_a_dropped_token_goes_too():
    assert subsetted(bpe(*CAT), drop_tokens=["ca"]).tokenizer.tokens == ("c", "a", "t")


def test_a_kept_tokens_parts_count_toward_the_size():
    base = bpe("c a t at ca cat", "c+a a+t ca+t")
    outcome = subsetted(base, ["at"], size=5, keep_tokens=["cat"])
    assert outcome.tokenizer.tokens == ("c", "a", "t", "ca", "cat")
    assert (outcome.reasons["cat"], outcome.reasons["ca"]) == ("keep", "builds a kept token")


def test_the_parts_kept_are_those_that_encoding_uses():
    base = bpe("c a t ca at cat", "a+t c+a ca+t c+at")
    result = subsetted(base, ["ca"], size=5, keep=["cat"]).tokenizer
    assert "ca" not in result.ids and tokens_of(result, "cat") == ["cat"]


def test_a_size_below_the_floor_gives_the_least_size_and_its_makeup():
    with pytest.raises(VocabsmithError, match=r"260 have to stay \(byte: 256; special token: 4\)"):
        subsetted(small_tokenizer("byte-level"), prose()[:2], size=259)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 10_000}, "has only 700"),
        ({"drop_tokens": ["a"]}, r"has to stay \(byte\)"),
        ({"drop_tokens": ["</s>"]}, r"has to stay \(special token\)"),
        ({"drop_tokens": [" the"], "keep": ["of the"]}, r"has to stay \(keep\)"),
        ({"size": 400, "keep_tokens": [" thee"]}, "not a token.*Did you mean ' the"),
        ({"size": 9, "dropped": "replace", "replacement": "xylophone"}, "no token of its own"),
        ({"size": 9, "dropped": "replace", "replacement": "of the"}, "not one word"),
    ],
)
def test_impossible_requests_are_explained(settings, message):
    with pytest.raises(VocabsmithError, match=message):
        subsetted(small_tokenizer("byte-level"), prose()[:2], **settings)


def test_what_cannot_be_saved_is_refused_by_name():
    with pytest.raises(VocabsmithError, match="WordPiece"):
        subsetted(small_tokenizer("wordpiece"), prose()[:2], size=500, segmentation="shortest")
    with pytest.raises(VocabsmithError, match="end in '</w>'"):
        subsetted(small_tokenizer("suffixed"), prose()[:2], size=500, dropped="replace")


@pytest.mark.parametrize("family", ["byte-level", "llama2"])
def test_scripts_drop_the_tokens_of_other_scripts(family):
    base = small_tokenizer(family)
    result = subsetted(base, scripts=["Latin"]).tokenizer
    assert tokens_of(result, "sun 42, café") == tokens_of(base, "sun 42, café")
    assert len(tokens_of(base, "мир")) < 6 <= len(tokens_of(result, "мир"))
    assert oracle(result).decode(ids_of(result, ["мир"])[0]) == "мир"
    cyrillic = subsetted(base, scripts=["Cyrillic"]).tokenizer
    assert tokens_of(cyrillic, "мир и солнце") == tokens_of(base, "мир и солнце")


def test_keeping_everything_changes_nothing():
    base = small_tokenizer("llama3")
    assert subsetted(base, prose()[:3], fraction=1).tokenizer.to_spec() == base.to_spec()


def test_added_tokens_follow_the_survivors():
    base = word_tokenizer("u a b c d e f g h i <de> <fr>")
    spec = subsetted(base, ["a b c"], size=6).tokenizer.to_spec()
    assert {t["content"]: t["id"] for t in spec["added_tokens"]} == {"<de>": 4, "<fr>": 5}


def test_the_template_follows_through_two_edits():
    tokenizer = Tokenizer(models.BPE({"x": 0, "y": 1, "z": 2, "<e>": 3}, []))
    tokenizer.add_special_tokens(["<e>"])
    tokenizer.post_processor = TemplateProcessing(single="$A <e>", special_tokens=[("<e>", 3)])
    once = subsetted(as_tokenizer(tokenizer), drop_tokens=["x"]).tokenizer
    assert ids_of(once, ["yz"], template=True) == [[0, 1, 2]]
    twice = subsetted(once, drop_tokens=["y"]).tokenizer
    assert ids_of(twice, ["z"], template=True) == [[0, 1]]


def test_a_chat_prompts_fixed_parts_encode_as_before():
    base = real_tokenizer("smollm2")
    result = subsetted(base, ["It was a dark and stormy night."], size=400).tokenizer
    prompt = render_chat(base.config, [{"role": "user", "content": "a"}], prompt=True)
    assert "helpful AI assistant" in prompt
    assert tokens_of(result, prompt) == tokens_of(base, prompt)


def test_added_tokens_stay_if_they_occur():
    result = subsetted(real_tokenizer("modernbert"), ["if x:\n    pass"], size=400).tokenizer
    assert "    " in result.added_tokens and "[unused5]" not in result.ids


def test_coverage_and_min_count_keep_the_common_tokens():
    base, text = word_tokenizer("u a b c d"), ["a a a a a a b b b c"]
    assert subsetted(base, text, coverage=0.9).tokenizer.tokens == ("u", "a", "b")
    assert subsetted(base, text, coverage=1).tokenizer.tokens == ("u", "a", "b", "c")
    assert subsetted(base, text, min_count=4).tokenizer.tokens == ("u", "a")


def test_random_choice_follows_its_seed():
    base = small_tokenizer("llama3")
    first, again, other = (
        subsetted(base, size=400, by="random", seed=seed).tokenizer.tokens for seed in (1, 1, 2)
    )
    assert first == again != other and len(first) == len(other) == 400


def test_characters_of_the_holdout_are_protected():
    base = small_tokenizer("wordpiece")
    assert "<unk>" in tokens_of(subsetted(base, prose()[:9], size=400).tokenizer, "мир")
    outcome = subsetted(base, prose()[:9], held_out=["мир"], size=400)
    assert tokens_of(outcome.tokenizer, "мир") == ["м", "##и", "##р"]
    assert outcome.reasons["##и"] == "held-out character"


def test_shortest_gives_fewer_tokens_and_spells_out_byte_names():
    base, texts = small_tokenizer("llama2"), prose()[:40]
    plain, shortest = (
        subsetted(base, texts, size=600, segmentation=way).tokenizer for way in ("base", "shortest")
    )
    assert sum(map(len, ids_of(shortest, texts))) < sum(map(len, ids_of(plain, texts)))
    assert oracle(shortest).decode(ids_of(shortest, ["<0x41> 語"])[0]) == "<0x41> 語"


def test_a_subset_beats_the_commonest_tokens():
    base, texts = small_tokenizer("byte-level"), prose()[:60]
    counts = token_frequencies(base, count_texts(texts, base.front_end))
    commonest = sorted(base.tokens[260:], key=lambda token: -counts[base.ids[token]])[:140]
    naive = base.with_tokens([*base.tokens[:260], *commonest])
    ours = subsetted(base, texts, size=400).tokenizer
    assert sum(map(len, ids_of(ours, texts))) < 0.97 * sum(map(len, ids_of(naive, texts)))


def test_a_sampled_recount_does_not_depend_on_the_order_of_the_text(monkeypatch):
    monkeypatch.setattr(selection, "_RECOUNTED_WORDS", 500)
    base, texts = small_tokenizer("unigram"), [*prose()[:40], *FOREIGN]
    first, second = (subsetted(base, t, size=300).tokenizer.tokens for t in (texts, texts[::-1]))
    assert first == second


def test_a_letter_names_its_token_and_not_the_byte_that_it_also_spells():
    result = subsetted(real_tokenizer("gpt2"), ["a"], size=260, keep_tokens=["é", "Ġa"]).tokenizer
    assert {"Ã©", "Ġa"} <= result.ids.keys()


def test_coverage_counts_whole_words_when_words_are_replaced():
    base, options = small_tokenizer("byte-level"), {"dropped": "replace", "coverage": 0.5}
    result = subsetted(base, [" the the of zzzzzzzzzzzz"], **options).tokenizer
    assert set(result.tokens) - base.special_tokens == {"Ġthe"}


def test_an_added_token_in_the_words_stays_even_if_stored_ids_lack_it():
    base = word_tokenizer("u a b c")
    base = replace(base, added=(AddedToken("c", special=False),))
    evidence = CorpusCounts(count_texts(["a b c"], base.front_end), np.array([0, 2, 1, 0]))
    assert subset(base, Subset(size=3), evidence).tokenizer.tokens == ("u", "a", "c")


def test_the_models_demands_are_met():
    base = word_tokenizer("u a b c <pad> d e")
    result = subsetted(
        base, ["d e"], size=5, constraints=Constraints({"<pad>": 4}, ["b"])
    ).tokenizer
    assert result.tokens == ("u", "b", "d", "e", "<pad>")


def test_a_dropped_special_token_leaves_the_config():
    base = word_tokenizer("u a <x> <y>")
    base = replace(base, config={"additional_special_tokens": ["<x>", "<y>"]})
    result = subsetted(base, drop_tokens=["<x>"]).tokenizer
    assert result.config["additional_special_tokens"] == ["<y>"]


def test_what_goes_with_a_dropped_token_is_named():
    base = bpe("c a t s ca cat cats", "c+a ca+t cat+s")
    assert subsetted(base, drop_tokens=["ca"]).notes == [
        "These went too, as they are built from drop_tokens: 'cat', 'cats'."
    ]
    assert subsetted(base, drop_tokens=["cats"]).notes == []
