import json
import os
import random
import subprocess
import sys
from dataclasses import replace

import msgspec
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from tokenizers import Tokenizer, trainers

import vocabsmith
from helpers.editing import tokens_of
from helpers.training import SETUPS, made_up_text, round_trips, token_count, trained
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.words import word_table
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import serialized
from vocabsmith.learning import unigram
from vocabsmith.learning import word_sample as sample
from vocabsmith.steps.step import StepInputs
from vocabsmith.steps.train.blank import Learned, blank_tokenizer, training_front_end
from vocabsmith.steps.train.edit import learn, train
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

TEXTS, HELD_OUT = made_up_text(1), made_up_text(2, 50)
AWKWARD = ["  two spaces", "\ttab\r\n\n", "end  ", "<0x41> 👩‍💻 Ω\x00", "The unhappiest cat", ""]


def spec(outcome):
    return json.dumps(outcome.tokenizer.to_spec())


def counted(setup, texts=TEXTS):
    chosen = Train(size=600, **SETUPS[setup])
    return chosen, count_texts(texts, training_front_end(chosen, None))


@pytest.mark.parametrize("setup", SETUPS)
def test_result_has_the_size_and_survives_saving(setup, tmp_path):
    outcome = trained(TEXTS, size=600, **SETUPS[setup])
    tokenizer = outcome.tokenizer
    assert (len(tokenizer), len(tokenizer.ids), outcome.notes) == (600, 600, [])
    assert tokenizer.config["pad_token"] in tokenizer.special_tokens
    assert tokenizer.front_end == training_front_end(Train(size=600, **SETUPS[setup]), None)
    save_tokenizer(tokenizer, tmp_path)
    assert json.dumps(load_tokenizer(tmp_path).to_spec()) == spec(outcome)


@pytest.mark.parametrize("setup", SETUPS)
def test_row_order_and_shards_change_nothing(setup):
    chosen, words = counted(setup)
    shuffled = words.take(random.Random(0).sample(range(len(words)), len(words)))
    five = pa.Table.from_batches(shuffled.to_batches(max_chunksize=len(words) // 5 + 1))
    assert spec(train(chosen, None, StepInputs(five))) == spec(
        train(chosen, None, StepInputs(words))
    )


@pytest.mark.parametrize("setup", SETUPS)
def test_a_size_is_the_same_alone_or_in_a_sweep(setup, monkeypatch):
    # The sweep's Unigram sizes then start from different numbers of candidates.
    monkeypatch.setattr(unigram, "_CANDIDATES", 1024)
    chosen, words = counted(setup)
    learned = msgspec.json.decode(
        serialized(learn(chosen, None, StepInputs(words), [900, 290, 400])), type=Learned
    )
    for size in (290, 400, 900):
        one = chosen.model_copy(update={"size": size})
        assert spec(train(one, None, StepInputs(words), learned)) == spec(
            train(one, None, StepInputs(words))
        )


def test_wordpiece_gives_twenty_identical_files():
    runs = [trained(["bat cot dig fun hem"], algorithm="wordpiece", size=36) for _ in range(20)]
    assert len({spec(outcome) for outcome in runs}) == 1


def test_the_hash_seed_changes_nothing():
    script = (
        "from helpers.training import *\n"
        "for setup in SETUPS.values():\n"
        "    print(ascii(trained(made_up_text(1, 20), size=400, **setup).tokenizer.to_spec()))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env={**environment, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert first.count(b"\n") == len(SETUPS)


def test_planning_and_cutting_a_sweep_stay_light(tmp_path):
    chosen, words = counted("unigram")
    (tmp_path / "learned").write_text(serialized(learn(chosen, None, StepInputs(words), [600])))
    script = (
        "import pathlib, sys\n"
        "import vocabsmith.pipeline.snakefile.run, vocabsmith.steps.vocab.edit\n"
        "for name in vocabsmith.features.STEPS: __import__(f'vocabsmith.steps.{name}.step')\n"
        "print({'numpy', 'pyarrow', 'numba'} & sys.modules.keys())\n"
        "from vocabsmith.steps.train.edit import Learned, Train, train\n"
        "learned = vocabsmith.jsonfiles.read_record(pathlib.Path('learned'), Learned)\n"
        "train(Train(size=600, algorithm='unigram'), None, None, learned)\n"
        "print('numba' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["set()", "False"]


@pytest.mark.parametrize(
    "setup", ["bpe-characters", "wordpiece", "unigram-characters", "wordlevel"]
)
def test_compression_matches_or_beats_the_trainer_of_tokenizers(setup):
    ours = trained(TEXTS, size=800, **SETUPS[setup]).tokenizer
    specials = [token.content for token in ours.added]
    options = {"vocab_size": 800, "special_tokens": specials, "show_progress": False}
    if ours.family == "Unigram":
        options["unk_token"] = ours.unknown
    theirs = Tokenizer.from_str(json.dumps(ours.with_tokens(specials).to_spec()))
    trainer = getattr(trainers, f"{ours.family.replace('BPE', 'Bpe')}Trainer")(**options)
    theirs.train_from_iterator(TEXTS, trainer)
    assert token_count(ours, HELD_OUT) <= 1.01 * sum(map(len, Encoder(theirs).encode(HELD_OUT)))


@pytest.mark.parametrize("setup", ["bpe", "bpe-fallback", "unigram", "unigram-bytes"])
@pytest.mark.parametrize(
    "cutting",
    [{}, {"split_digits": True}, {"pattern": r"\w+"}]
    + [{"split": split} for split in ("gpt2", "gpt4", "whitespace", "none")],
    ids=str,
)
def test_spaces_and_unseen_characters_come_back(setup, cutting):
    tokenizer = trained(TEXTS[:10], size=400, **SETUPS[setup], **cutting).tokenizer
    assert round_trips(tokenizer, [*AWKWARD, *HELD_OUT[:5]])


@pytest.mark.parametrize("setup", ["bpe", "bpe-fallback", "unigram"])
@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.lists(st.text(min_size=1) | st.sampled_from(AWKWARD[:4]), min_size=1), st.text())
def test_any_corpus_gives_a_lossless_tokenizer(setup, corpus, text):
    tokenizer = trained(corpus, size=300, **SETUPS[setup]).tokenizer
    assert len(tokenizer.ids) == len(tokenizer) <= 300
    assert round_trips(tokenizer, [*corpus, text, "<0x41>"])


def test_byte_fallback_spells_unseen_characters():
    tokenizer = trained(["abab"], size=300, alphabet="byte_fallback").tokenizer
    assert tokens_of(tokenizer, "aé") == ["a", "<0xC3>", "<0xA9>"]
    assert round_trips(tokenizer, ["aé"])


@pytest.mark.parametrize("setup", ["bpe-fallback", "unigram"])
def test_rare_characters_are_left_to_bytes(setup):
    rare = [chr(code) for code in range(0x4E00, 0x5200)]
    texts = [*(f"the cat 語 {character}" for character in rare[:50]), *rare]
    tokenizer = trained(texts, size=300, **SETUPS[setup]).tokenizer
    assert len(tokenizer) == 300
    assert tokens_of(tokenizer, "the cat 語") == ["the", "▁cat", "▁語"]
    assert round_trips(tokenizer, rare)


def test_the_default_split_keeps_marks_with_their_letters():
    text = "भारत सरकार के लिए"
    by_default, as_gpt2 = (trained([text], size=400, split=s).tokenizer for s in (None, "gpt2"))
    assert (len(tokens_of(by_default, text)), len(tokens_of(as_gpt2, text))) == (4, 11)


@pytest.mark.parametrize("name", ["qwen35", "qwen", "gpt4o", "gpt4", "gpt2", "whitespace", "none"])
def test_a_splits_name_as_the_pattern_means_that_split(name):
    assert Train(size=300, pattern=name.upper()) == Train(size=300, split=name)
    assert len(trained(["a.b c"], size=261, pattern=name, split_digits=True).tokenizer) == 261


def test_a_pattern_that_backtracks_without_end_is_named():
    with pytest.raises(VocabsmithError, match="Rewrite `pattern`"):
        trained(["a" * 60], size=300, pattern="(a|aa)+b|(?<=x)y")


def test_a_pattern_that_is_only_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match=r"not the name of a split.* Did you mean 'gpt4o'"):
        Train(size=300, pattern="gpt-4o")


@pytest.mark.parametrize("setup", SETUPS)
def test_a_size_that_cannot_be_reached_is_explained(setup):
    outcome = trained(["ab ba abba"], size=500, **SETUPS[setup])
    (note,) = outcome.notes
    assert f"has {len(outcome.tokenizer)} tokens, not 500" in note
    assert "Use more text" in note


def test_a_size_below_the_bytes_is_refused_before_counting():
    with pytest.raises(VocabsmithError, match=r"least size is 260: 4 special .* 256 byte tokens"):
        blank_tokenizer(Train(size=[8000, 10]), None)


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_a_size_below_the_alphabet_is_refused(algorithm):
    letters = ["abcdefghijklmnopqrstuvwxyz"]
    with pytest.raises(VocabsmithError, match=r"least size is 31: 5 special .* 26 tokens for"):
        trained(letters, size=10, algorithm=algorithm, alphabet="characters")
    least = trained(letters, size=31, algorithm=algorithm, alphabet="characters").tokenizer
    assert tokens_of(least, letters[0]) == list(letters[0])


def test_an_empty_corpus_is_refused():
    with pytest.raises(VocabsmithError, match="no words"):
        train(Train(size=300), None, StepInputs(word_table({}, {"<pad>": 3})))


@pytest.mark.parametrize("setup", ["bpe", "bpe-characters", "unigram"])
def test_proteins_are_sampled_and_chunked_with_a_note(setup, monkeypatch):
    monkeypatch.setattr(sample, "MAX_CHARACTERS", 30_000)
    monkeypatch.setattr(sample, "MAX_WORD_BYTES", 2_000)
    draw = random.Random(0)
    proteins = ["".join(draw.choices("ACDEFGHIKLMNPQRSTVWY", k=5000)) for _ in range(40)] + ["X"]
    outcome = trained(proteins, size=500, **SETUPS[setup])
    assert len(outcome.tokenizer) == 500
    assert ["in chunks" in outcome.notes[0], "sample" in outcome.notes[1]] == [True, True]
    assert round_trips(outcome.tokenizer, proteins)


def test_wordpiece_says_when_words_are_too_long_for_it():
    with pytest.raises(VocabsmithError, match=r"every word is that long.*pattern: '\\S\{1,100\}'"):
        trained(["AC" * 200], size=20, algorithm="wordpiece")
    assert (
        "1 words are that long"
        in trained(["AC" * 200, "AC"], size=9, **SETUPS["wordpiece"]).notes[0]
    )
    cut = trained(["AC" * 200], size=20, algorithm="wordpiece", pattern=r"\S{1,100}").tokenizer
    assert "[UNK]" not in tokens_of(cut, "AC" * 200)


@pytest.mark.parametrize(
    "setup", ["bpe-characters", "wordpiece", "unigram-characters", "wordlevel"]
)
def test_min_count_and_max_token_length_limit_what_is_learnt(setup):
    texts = ["abc abc abc defghij defghij defghij ad q"]
    outcome = trained(texts, size=200, min_count=3, max_token_length=4, **SETUPS[setup])
    tokenizer = outcome.tokenizer
    learnt = {t.removeprefix("##") for t in tokenizer.tokens if t not in tokenizer.added_tokens}
    assert "abc" in learnt
    assert not learnt & {"q", "ad", "▁ad"}
    assert max(map(len, learnt)) <= 4
    assert "min_count: 3 and max_token_length: 4" in outcome.notes[0]


def test_text_is_normalised_and_digits_are_split_as_asked():
    given = {"lowercase": True, "normalize": "nfkc", "split_digits": True}
    tokenizer = trained(["Ｆin FIN 2024 2024"], size=300, **given).tokenizer
    assert tokens_of(tokenizer, "ﬁN2024") == ["fin", "2", "0", "2", "4"]


def test_special_tokens_roles_and_template_are_as_asked():
    tokenizer = trained(
        vocabsmith.read(["a<|end of turn|>a"], control_tokens="tokens"),
        size=300,
        special_tokens=["<tool>", "<s>"],
        roles={"eos": "<|end of turn|>", "pad": "<|end of turn|>"},
        template="bos_eos",
    ).tokenizer
    assert tokenizer.tokens[:4] == ("<tool>", "<s>", "<|end of turn|>", "!")
    assert tokenizer.config["additional_special_tokens"] == ["<tool>"]
    assert tokens_of(tokenizer, "<tool>a", template=True) == [
        "<s>",
        "<tool>",
        "a",
        "<|end of turn|>",
    ]
    assert tokenizer.merges == ()


def test_wordpiece_defaults_to_berts_layout():
    tokenizer = trained(["unhappy, happy"], size=100, algorithm="wordpiece").tokenizer
    assert tokens_of(tokenizer, "happy,", template=True) == ["[CLS]", "happy", ",", "[SEP]"]
    assert round_trips(replace(tokenizer, post_processor=None), ["happyny pan"])


def test_text_that_normalises_to_a_special_token_does_not_learn_it():
    tokenizer = trained(["<PAD>"] * 9, size=100, lowercase=True, alphabet="characters").tokenizer
    assert len(tokenizer.ids) == len(tokenizer)
    assert "<pad>" not in tokens_of(tokenizer, "<PAD>")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pattern": "(a"}, "not a regular expression"),
        ({"pattern": "a", "split": "gpt2"}, "Keep one"),
        ({"algorithm": "wordpiece", "alphabet": "bytes"}, "cannot spell words from bytes"),
        ({"algorithm": "wordlevel", "split": "none"}, "keeps spaces"),
        ({"split": "punctuation"}, "discards spaces"),
        ({"special_tokens": ["<a>", "<a>"]}, "twice"),
        ({"special_tokens": ["§"]}, "also how this tokenizer spells a byte"),
    ],
)
def test_bad_settings_are_refused(given, message):
    with pytest.raises((VocabsmithError, ValidationError), match=message):
        blank_tokenizer(Train(size=1000, **given), None)
