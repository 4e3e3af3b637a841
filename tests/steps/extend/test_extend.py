import json
import random
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vocabsmith
from helpers.editing import applied, own_checks, tokens_of
from helpers.faulty_drafts import tokenizer_of
from helpers.real_tokenizers import real_tokenizer
from helpers.training import SETUPS, made_up_text, round_trips, token_count, trained
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.extend.edit import extend
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.steps.extend.word_forms import refuse_impossible
from vocabsmith.steps.special.settings import Special
from vocabsmith.steps.subset.edit import subset
from vocabsmith.steps.subset.protection import CorpusCounts
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

TEXTS, HELD_OUT = made_up_text(1), made_up_text(2, 20)
LAYOUTS = [*SETUPS, "ignore-merges", "suffix", "metaspace", "no-pre-tokenizer"]


@cache
def small(layout):
    if layout in SETUPS:
        return trained(TEXTS[:30], size=400, **SETUPS[layout]).tokenizer
    plain, fallback = small("bpe"), small("bpe-fallback")
    if layout == "ignore-merges":
        return replace(plain, model={**plain.model, "ignore_merges": True})
    if layout == "suffix":
        marked = replace(plain, model={**plain.model, "end_of_word_suffix": "</w>"})
        return trained(TEXTS[:30], marked, size=650).tokenizer
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    decoder = {"type": "Sequence", "decoders": [*fallback.decoder["decoders"], strip]}
    if layout == "metaspace":
        marks = {**fallback.pre_tokenizer, "prepend_scheme": "first", "split": False}
        return replace(fallback, pre_tokenizer=marks, decoder=decoder)
    normalizers = [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]
    normalizer = {"type": "Sequence", "normalizers": normalizers}
    return replace(fallback, normalizer=normalizer, pre_tokenizer=None, decoder=decoder)


def failures(before, after, chosen):
    checks = own_checks(before, chosen, after).values()
    return {check.name: check.detail for check in checks if check.passed is False}


def extended(base, texts=None, **given):
    chosen = Extend(**given)
    outcome = applied(chosen, base, texts)
    assert failures(base, outcome.tokenizer, chosen) == {}
    assert len(outcome.tokenizer.ids) == len(outcome.tokenizer)
    return outcome


@pytest.mark.parametrize("layout", LAYOUTS)
def test_add_gives_exactly_that_many_useful_tokens(layout):
    base = small(layout)
    result = extended(base, [*TEXTS, "Ωμέγα " * 50, "Ωμέγα " * 49], add=300).tokenizer
    assert len(result) == len(base) + 300
    assert len(tokens_of(result, " Ωμέγα")) <= 2
    if layout != "wordlevel":
        assert token_count(result, HELD_OUT) < 0.92 * token_count(base, HELD_OUT)
    assert round_trips(result, HELD_OUT) == round_trips(base, HELD_OUT)


def test_extending_is_training_for_longer():
    shorter, longer = (trained(TEXTS, size=size).tokenizer for size in (500, 900))
    assert extended(shorter, TEXTS, add=400).tokenizer.to_spec() == longer.to_spec()


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(derandomize=True, deadline=None, database=None, max_examples=15)
@given(st.lists(st.text("atäzΩ", min_size=1, max_size=9), min_size=1, max_size=8))
def test_any_words_become_tokens(layout, words):
    result = extended(small(layout), words=words).tokenizer
    assert len(tokens_of(result, " ".join(words))) == len(words)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["smollm2", "modernbert", "bert", "t5"])
def test_published_tokenizers_are_extended(name, tmp_path):
    base = real_tokenizer(name)
    result = extended(base, TEXTS, add=200, words=["Ülikõrge", "7"]).tokenizer
    save_tokenizer(result, tmp_path)
    assert load_tokenizer(tmp_path).tokens == result.tokens
    assert tokens_of(result, "the cat", template=True) == tokens_of(base, "the cat", template=True)


@pytest.mark.parametrize("layout", ["metaspace", "no-pre-tokenizer", "t5"])
def test_words_keep_their_spaces(layout):
    base = real_tokenizer(layout) if layout == "t5" else small(layout)
    result = extended(base, words=["tere", "maailm"]).tokenizer
    assert tokens_of(result, "tere maailm") == ["▁tere", "▁maailm"]
    assert round_trips(result, ["tere maailm"])


def test_a_word_inside_other_words():
    base = trained(["a general"], size=260).tokenizer
    outcome = extended(base, ["a general", "a general", "cat"], words=["gene"])
    assert round_trips(outcome.tokenizer, ["a general"])
    assert outcome.metrics["changed_words"] == [
        {"word": " general", "count": 2, "before": [*" general"], "after": [" gene", *"ral"]}
    ]
    given = [token for token, reason in outcome.reasons.items() if reason == "given word"]
    assert (given, len(outcome.reasons)) == (["gene", "Ġgene"], 4)


def test_without_a_corpus_changes_come_from_the_vocabulary():
    base = real_tokenizer("gpt2")
    outcome = extended(base, words=["gene", "cat"])
    assert tokens_of(outcome.tokenizer, "a general") == ["a", "Ġgeneral"]
    assert "gene" in [row["word"] for row in outcome.metrics["changed_words"]]
    assert outcome.notes == ["1 of the words had their tokens already: 'cat'."]


def test_ignore_merges_needs_no_intermediates():
    base = small("ignore-merges")
    assert extended(base, words=["zyzzyva"]).tokenizer.tokens[len(base) :] == (
        "Ġzyzzyva",
        "zyzzyva",
    )


def test_a_token_that_no_merge_reached_is_reached():
    base = replace(small("bpe"), tokens=(*small("bpe").tokens, "zq"))
    assert tokens_of(extended(base, words=["zq"]).tokenizer, "zq") == ["zq"]


def test_a_byte_that_has_its_token_gets_no_second_one():
    base = trained(["ab"], size=300, alphabet="byte_fallback").tokenizer
    result = extended(base, ["\n\n\né"] * 5, add=9).tokenizer
    assert tokens_of(result, "\né") == ["<0x0A>", "é"]


@pytest.mark.slow
def test_fifty_thousand_words_are_model_tokens():
    draw = random.Random(0)
    words = ["".join(draw.choices("aeiklmnstu", k=7)) for _ in range(50_000)]
    base = small("bpe")
    result = extended(base, words=words).tokenizer
    assert result.added == base.added
    assert len(result) > len(base) + 2 * len(set(words))


def test_running_out_of_merges_is_explained():
    outcome = extended(small("bpe"), ["zq"], add=10)
    assert outcome.notes[0].startswith("1 tokens were added, not 10")


@pytest.mark.parametrize("ids", ["compact", "keep"])
def test_a_subset_can_be_extended(ids):
    base = trained(TEXTS, size=900).tokenizer
    texts = [text.upper() for text in TEXTS]
    words = count_texts(texts, base.front_end)
    evidence = CorpusCounts(words, token_frequencies(base, words))
    smaller = subset(base, Subset(size=400, ids=ids), evidence).tokenizer
    swapped = extended(smaller, texts, add=500, words=["tattaa"]).tokenizer
    assert token_count(swapped, texts) < 0.5 * token_count(base, texts)
    assert round_trips(swapped, HELD_OUT)


@pytest.mark.parametrize("layout", ["bpe", "wordpiece", "unigram"])
def test_row_order_changes_nothing(layout):
    words = count_texts(TEXTS, small(layout).front_end)
    backwards = words.take(list(reversed(range(len(words)))))
    first, second = (extend(small(layout), Extend(add=99), table) for table in (words, backwards))
    assert json.dumps(first.tokenizer.to_spec()) == json.dumps(second.tokenizer.to_spec())
    assert first.metrics == second.metrics


@pytest.mark.parametrize(
    ("name", "word", "message"),
    [
        ("gpt2", "COVID-19", r"cuts it into 'COVID' \+ '-' \+ '19'"),
        ("bert", "New York", r"cuts it into 'new' \+ 'york'"),
        ("bert", "\u0301", "leaves nothing"),
        ("bert", "a" * 101, "longer than the 100 characters"),
        ("gpt2", "a<|endoftext|>", "holds the added token"),
    ],
)
def test_impossible_words_are_refused_early(name, word, message):
    with pytest.raises(VocabsmithError, match=message):
        refuse_impossible(real_tokenizer(name), Extend(words=["fine", word]))


def test_each_check_can_fail():
    base, chosen = small("bpe"), Extend(words=["zyzzyva"])
    good = extend(base, chosen, None).tokenizer
    swapped = good.with_tokens([good.tokens[1], good.tokens[0], *good.tokens[2:]])
    assert failures(base, swapped, chosen).keys() == {"old_ids_stay"}
    stray = replace(good, tokens=(*good.tokens, "qqq"))
    assert failures(base, stray, chosen).keys() == {"new_tokens_reachable"}
    unspaced = good.with_tokens(token for token in good.tokens if token != "Ġzyzzyva")
    assert failures(base, unspaced, chosen).keys() == {"words_are_tokens"}


def test_a_word_that_is_one_unknown_token_fails_its_check():
    base = small("wordpiece")
    assert failures(base, base, Extend(words=["Ω"])).keys() == {"words_are_tokens"}


def test_a_piece_that_only_a_long_start_leaves_alone(tmp_path):
    (tmp_path / "v.txt").write_text("AAC\nACG\n")
    base = tokenizer_of(vocabsmith.vocab(tmp_path / "v.txt", split="wordpiece"))
    result = extended(base, ["AAC ANN NNA NNN ACG"], add=20).tokenizer
    assert tokens_of(result, "NNNN") == ["NNN", "##N"]


GREEK = [" ".join(start + "αβγδεζη" for start in "κλμνξπρσ"), "λαβγδεζη"]


@pytest.mark.parametrize(
    ("name", "words"), [("bert", ["schönblick", "schonblick"]), ("t5", ["ﬁxq", "fixq"])]
)
def test_words_that_the_normalizer_makes_alike_are_refused_but_work_as_markers(name, words):
    base = real_tokenizer(name)
    with pytest.raises(VocabsmithError, match=f"same text of {words[0]!r} and {words[1]!r}"):
        refuse_impossible(base, Extend(words=words))
    assert f"{words[0]!r} shares its token with" in extended(base, words=words[:1]).notes[0]
    marked = applied(Special(markers=words), base).tokenizer
    assert [tokens_of(marked, word) for word in words] == [[word] for word in words]


def test_too_few_tokens_for_a_new_script_go_to_whole_words():
    outcome = extended(small("wordpiece"), GREEK, add=5)
    new = outcome.tokenizer.tokens[len(small("wordpiece")) :]
    assert len(new) == 5 and new[0] == "λαβγδεζη"
    assert set(new) <= set(tokens_of(outcome.tokenizer, GREEK[0]))
    assert "5 unknown words were added whole" in outcome.notes[0]


def test_pieces_that_spell_no_word_yet_are_a_note():
    outcome = extended(small("wordpiece"), [*GREEK, "ω " * 99], add=5)
    assert tokens_of(outcome.tokenizer, "ω") == ["ω"]
    assert "4 new pieces, such as '##α', occur only in words that are still" in outcome.notes[0]
    assert extended(small("wordpiece"), GREEK, add=25).notes == []
