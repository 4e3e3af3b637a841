"""Lists that other toolkits write, from the file to a checked folder."""

import json

import pytest
from tokenizers import Tokenizer

import vocabsmith
from vocabsmith.errors import VocabsmithError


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


CTC = {"<pad>": 0, "<unk>": 1, "|": 2, "G": 3, "O": 4}
SPLITS = [{}, {"split": "characters"}, {"split": "regex", "pattern": "[A-Z]"}]


@pytest.mark.parametrize("given", SPLITS, ids=str)
@pytest.mark.parametrize("space", ["|", "<space>", " "])
def test_an_entry_stands_for_a_space(draft, saved, space, given):
    made = draft(["<pad>", "<unk>", space, "G", "O"], space=space, **given)
    tokenizer = saved(made)
    assert tokenizer.encode("GO GO").ids == [3, 4, 2, 3, 4] and made.notes == []
    assert tokenizer.decode(tokenizer.encode(" GOO  G").ids) == " GOO  G"


@pytest.mark.parametrize("space", ["|", "<space>"])
def test_steps_follow_a_list_with_a_space(draft, saved, space):
    texts = ["GO GO GO OX"]
    made = draft(["<pad>", "<unk>", space, "G", "O", "GO", "OG"], space=space)
    edited = made.subset(texts, size=7).extend(texts, add=1, words=["Y"]).reorder(texts)
    tokenizer = saved(edited)
    encoded = tokenizer.encode("GO OG XY")
    assert [tokenizer.id_to_token(i) for i in encoded.ids] == f"GO {space} O G {space} X Y".split()
    assert tokenizer.decode(encoded.ids) == "GO OG XY"


def test_a_special_token_may_hold_the_space_entry(draft, saved):
    tokenizer = saved(draft(["<|pad|>", "|", "G", "G|"], space="|"))
    assert tokenizer.encode("G  <|pad|>").ids == [3, 1, 0]
    assert tokenizer.decode([3, 1, 0], skip_special_tokens=False) == "G  <|pad|>"


@pytest.mark.parametrize("split", ["characters", "whitespace"])
def test_a_note_names_space(draft, split):
    (note,) = draft(CTC, split=split).notes
    assert 'set space: "|"' in note
    assert draft(["|", "Bar", "C4"]).notes == []


@pytest.mark.parametrize(
    ("entries", "given", "message"),
    [
        (["a", "|"], {"space": "_"}, "space is '_', which .* does not list"),
        (["a", "|", " "], {"space": "|"}, "holds a space, which is read as"),
        (["sp", "spa"], {"space": "sp"}, "'spa' holds the space 'sp'"),
        (["a", "|"], {"space": "|", "split": "kmer"}, "own rule for spaces"),
        (["a", "|"], {"space": "|", "unknown": "|"}, "cannot be both"),
    ],
)
def test_impossible_settings(draft, entries, given, message):
    with pytest.raises(VocabsmithError, match=message):
        draft(entries, **given)
