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
