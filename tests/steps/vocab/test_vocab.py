import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from helpers.editing import own_checks, reordered, subsetted, tokens_of
from helpers.real_tokenizers import real_folder, real_tokenizer
from helpers.training import round_trips
from vocabsmith.counting.count import count_texts
from vocabsmith.steps.vocab.coverage import list_coverage
from vocabsmith.steps.vocab.edit import vocab
from vocabsmith.steps.vocab.settings import Vocab
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

SMILES = r"\[[^\]]+\]|Br|Cl|."


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocab")

    def build(entries, **given):
        (folder / "list.json").write_text(json.dumps(entries))
        return vocab(Vocab(file="list.json", **given), folder)

    return build


def verdicts(outcome, saved=None, split="whitespace"):
    settings = Vocab.model_construct(split=split)
    checks = own_checks(None, settings, saved or outcome.tokenizer, outcome.reasons)
    return {name: check.passed for name, check in checks.items()}


@pytest.mark.parametrize(
    ("entries", "given", "text", "tokens"),
    [
        ("NOTE_ON_60 C#4 dur=0.25 Bar", {}, "Bar\tC#4\n C#5", "Bar C#4 [UNK]"),
        ("ACG TAC", {"split": "kmer", "k": 3}, "ACGTAC", "ACG TAC"),
        ("ACG TAC", {"split": "kmer"}, "TAC ACGTA\n", "TAC ACG [UNK]"),
        ("ACG TAC A T", {"split": "kmer"}, "ACGTA", "ACG T A"),
        ("ACG TAC TA", {"split": "kmer"}, "ACGTA", "ACG TA"),
        ("ACG CGT GTA", {}, "ACG CGT GTA", "ACG CGT GTA"),
        ("a ab abc", {"split": "longest"}, "abcabxa a", "abc ab [UNK] a [UNK] a"),
        ("a b <blank>", {"split": "characters"}, "ab<blank>\nc", "a b <blank> [UNK] [UNK]"),
        ("un ##do ##ne , C#4", {"split": "wordpiece"}, "undone, C#4 x", "un ##do ##ne , C#4 [UNK]"),
        ("C Cl [C@H] (", {"split": "regex", "pattern": SMILES}, "Cl[C@H](N", "Cl [C@H] ( [UNK]"),
        ("a b", {"split": "regex", "pattern": "[ab]"}, "a??b", "a [UNK] b"),
        ("a <unk>", {"template": "bos_eos"}, "a b", "<bos> a <unk> <eos>"),
        ("A C N", {"split": "characters", "unknown": "N"}, "AXN", "A N N"),
        ("PAD PADDLE", {"roles": {"pad": "PAD"}}, "PADDLE PAD", "PADDLE PAD"),
    ],
)
def test_each_split_cuts_text_into_entries(listed, tmp_path, entries, given, text, tokens):
    outcome = listed(entries.split(), **given)
    save_tokenizer(outcome.tokenizer, tmp_path)
    saved = load_tokenizer(tmp_path)
    assert saved.to_spec() == outcome.tokenizer.to_spec()
    assert tokens_of(saved, text, template=True) == tokens.split()
    assert verdicts(outcome, saved) == {"entries_encode": True, "entries_decode": True}


def greedy(entries, text):
    while text:
        match = max((entry for entry in entries if text.startswith(entry)), key=len, default=None)
        yield match or "[UNK]"
        text = text[len(match or "?") :]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.data(), st.sampled_from(["ab", "a\\.|(", "[]^-&{", " \n#é語😀\x00", "$*+?)}<'"]))
def test_longest_is_a_greedy_match(listed, data, letters):
    entries = data.draw(st.lists(st.text(letters, min_size=1, max_size=5), min_size=1, unique=True))
    text = "".join(data.draw(st.lists(st.sampled_from([*entries, *letters]))))
    assert tokens_of(listed(entries, split="longest").tokenizer, text) == [*greedy(entries, text)]


def test_longest_with_a_deep_chain_of_prefixes(listed):
    tokenizer = listed(["a" * n for n in range(1, 200)], split="longest").tokenizer
    assert tokens_of(tokenizer, "a" * 260) == ["a" * 199, "a" * 61]


def test_overlapping_kmers_are_refused_with_the_way_round():
    with pytest.raises(ValidationError, match="with spaces between"):
        Vocab(file="kmers.txt", split="kmer", stride=1)


def test_listed_special_tokens_keep_their_place_and_get_their_role(listed):
    tokenizer = listed(["<PAD>", "a", "<unk>", "</s>"], special_tokens=["<bar>"]).tokenizer
    assert tokenizer.tokens == ("<PAD>", "a", "<unk>", "</s>", "<bar>", "<mask>")
    roles = [tokenizer.config[f"{role}_token"] for role in ("pad", "unk", "eos", "mask")]
    assert roles == ["<PAD>", "<unk>", "</s>", "<mask>"]


def test_a_plain_unknown_token_is_not_special(listed):
    tokenizer = listed(["the", "cat"], unknown="the").tokenizer
    assert "unk_token" not in tokenizer.config
    assert round_trips(tokenizer, ["the cat"])


@pytest.mark.parametrize(
    ("entries", "split", "example"),
    [("a ab bc", "longest", "'abc' (a + bc)"), ("a ab ##bc", "wordpiece", "'abc' (a + ##bc)")],
)
def test_dead_ends_are_notes(listed, entries, split, example):
    (note,) = listed(entries.split(), split=split).notes
    assert example in note
    assert listed([*entries.split(), "c", "##c"], split=split).notes == []


def test_berts_own_list_gives_berts_ids():
    outcome = vocab(Vocab(file="vocab.txt", split="wordpiece"), real_folder("bert"))
    assert outcome.tokenizer.tokens == real_tokenizer("bert").tokens
    assert verdicts(outcome) == {"entries_encode": True, "entries_decode": True}


def test_an_entry_that_needs_a_neighbour_passes(listed):
    outcome = listed(["x", "12"], split="regex", pattern=r"(?<=x)\d+|.")
    assert verdicts(outcome, split="regex")["entries_encode"] is True


def test_an_entry_that_the_pattern_cuts_fails(listed):
    outcome = listed(["C", "l", "Cl"], split="regex", pattern="C|Cl|.")
    settings = Vocab.model_construct(split="regex")
    check = own_checks(None, settings, outcome.tokenizer, outcome.reasons)["entries_encode"]
    assert (check.passed, check.example) == (False, "Cl")


def test_checks_fail_on_a_damaged_file(listed):
    outcome = listed(["un", "##do"], split="wordpiece")
    tokenizer = outcome.tokenizer
    assert verdicts(outcome, replace(tokenizer, decoder=None))["entries_decode"] is False
    reversed_ids = tokenizer.with_tokens(reversed(tokenizer.tokens))
    assert verdicts(outcome, reversed_ids)["entries_encode"] is False


def test_piece_checks_fail_on_a_damaged_file(listed):
    outcome = listed(["▁un", "do"], split="sentencepiece")
    tokenizer = outcome.tokenizer
    undecoded = replace(tokenizer, decoder=None)
    assert verdicts(outcome, undecoded, "sentencepiece")["entries_decode"] is False
    reversed_ids = tokenizer.with_tokens(reversed(tokenizer.tokens))
    assert verdicts(outcome, reversed_ids, "sentencepiece")["entries_encode"] is False


def test_coverage_lists_unknown_pieces_and_unused_entries(listed):
    tokenizer = listed(["Bar", "C4", "D4", "<pad>"]).tokenizer
    words = count_texts(["Bar E4 F4 F4 C4 <unk>"], tokenizer.front_end)
    assert list_coverage(tokenizer, words) == {
        "uncovered": [["F4", 2], ["E4", 1]],
        "unused": ["D4"],
        "unused_count": 1,
    }


@pytest.mark.parametrize("given", [{}, {"split": "longest"}, {"split": "kmer"}], ids=str)
def test_reorder_and_subset_follow(listed, given):
    tokenizer = listed(["aa", "bb", "cc"], **given).tokenizer
    texts = ["cc", "cc", "bb"]
    ranked = reordered(tokenizer, texts).tokenizer
    assert Encoder.of(ranked).encode(["cc", "bb", "aa"]) == [[0], [1], [2]]
    smaller = subsetted(tokenizer, texts, size=5).tokenizer
    assert set(tokens_of(smaller, "aa")) == {"[UNK]"} and tokens_of(smaller, "cc") == ["cc"]
