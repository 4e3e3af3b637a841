"""Lists that other toolkits write, from the file to a checked folder."""

import json

import pytest
from tokenizers import Tokenizer

import vocabsmith


@pytest.fixture
def draft(tmp_path):
    def build(content, name="vocab.txt", **given):
        if not isinstance(content, str):
            content, name = json.dumps(content), "vocab.json"
        (tmp_path / name).write_text(content, encoding="utf-8")
        return vocabsmith.vocab(tmp_path / name, **given)

    return build


@pytest.fixture
def saved(tmp_path_factory):
    """Saving runs the checks, and one of those compares AutoTokenizer's ids."""

    def save(draft):
        draft.save(folder := tmp_path_factory.mktemp("saved"))
        return Tokenizer.from_file(str(folder / "tokenizer.json"))

    return save


@pytest.mark.parametrize("name", ["vocab.txt", "vocab.csv"])
@pytest.mark.parametrize("split", ["whitespace", "wordpiece", "kmer", "characters"])
def test_a_no_break_space_is_an_entry(draft, saved, name, split):
    tokenizer = saved(draft("a\n\xa0\nb\n", name, split=split))
    assert tokenizer.encode("a\xa0b").ids == [0, 1, 2]


def test_berts_two_forms_of_a_rare_space_keep_their_ids(draft, saved):
    tokenizer = saved(draft("a\n\u2028\n##\u2028\n##a\n", split="wordpiece"))
    assert tokenizer.encode("aa\u2028").ids == [0, 3, 1]
    assert tokenizer.token_to_id("##\u2028") == 2


@pytest.mark.parametrize(
    ("entries", "text", "tokens"),
    [
        ("山 水 人", "山水人", "山 水 人"),
        ("山 水 ##山 ##水 a ##b", "山水ab川山", "山 水 a ##b [UNK] 山"),
        ("山水 山 人", "山水人", "山水 人"),
        ("山 ##水", "山水", "山 ##水"),
        ("山 ##a", "山a", "山 ##a"),
        ("食 は ##べる", "食べる", "食 ##べる"),
        ("山 水 ##水 山人", "山水 山人", "山 ##水 山人"),
    ],
)
def test_ideographs_stand_alone_unless_the_list_joins_them(draft, saved, entries, text, tokens):
    tokenizer = saved(draft(entries.split(), split="wordpiece"))
    assert tokenizer.encode(text).tokens == tokens.split()
