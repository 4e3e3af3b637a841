"""Lists that other toolkits write, from the file to a checked folder."""

import json

import pytest
from tokenizers import Tokenizer

import vocabsmith
from helpers.editing import ids_of
from helpers.faulty_drafts import tokenizer_of
from helpers.real_tokenizers import real_tokenizer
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
def test_an_impossible_space_setting_is_refused(draft, entries, given, message):
    with pytest.raises(VocabsmithError, match=message):
        draft(entries, **given)


PIECES = [("<unk>", 0), ("▁un", -1), ("▁lac", -2), ("un", -3), ("lac", -4)]


def lines(rows, between="\t", end="\n"):
    return "".join(between.join(map(str, row)) + end for row in rows)


def test_a_sentencepiece_list_encodes_and_decodes(draft, saved):
    made = draft(lines(PIECES), "m.vocab", split="sentencepiece")
    tokenizer = saved(made)
    assert tokenizer.encode("un lac").ids == [1, 2] and made.notes == []
    assert tokenizer.decode([1, 2, 3]) == "un lacun"
    assert tokenizer.encode(" ｕn \n lacun x").ids == [1, 2, 3, 0]


@pytest.mark.parametrize(("extra", "ids"), [("\x85", [1, 2]), ("\t", [1, 5, 4])])
def test_whitespace_is_kept_if_the_list_has_it(draft, saved, extra, ids):
    made = draft(lines([*PIECES, (extra, -9)]), split="sentencepiece")
    assert saved(made).encode("un\tlac").ids == ids


@pytest.mark.parametrize("given", [{}, {"column": 1, "split": "longest"}], ids=str)
def test_a_note_names_sentencepiece(draft, given):
    assert "set split: sentencepiece" in draft(lines(PIECES), "m.vocab", **given).notes[-1]


SCORED = [("▁a", -1.5), ("▁ab", -9.5), ("bc", -2.5), ("c", -3.5), ('"', -4.5), (",", -5.5)]
COUNTED = [("▁a", 90), ("▁ab", 1), ("bc", 50), ("c", 0)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.vocab", lines(SCORED)),
        ("m.vocab", lines(SCORED, end="\r\n")),
        ("m.tsv", lines(SCORED)),
        ("m.csv", lines([("score", "piece"), *((n, p) for p, n in SCORED[:4])], ",")),
        ("m.csv", lines([("token", "score"), *SCORED[:4]], ";").replace(".", ",")),
        ("m.json", json.dumps(SCORED)),
        ("m.json", json.dumps([{"piece": piece, "score": n} for piece, n in SCORED])),
        ("dict.txt", lines(COUNTED, " ")),
    ],
)
def test_the_scores_choose_the_split(draft, saved, name, content):
    assert saved(draft(content, name, split="sentencepiece")).encode("abc").tokens == ["▁a", "bc"]


@pytest.mark.parametrize("content", ["▁a\nb\nc\n▁abc\n", "▁a 0\nb 1\nc 2\n▁abc 3\n"])
def test_without_scores_the_fewest_pieces_win(draft, saved, content):
    made = draft(content, split="sentencepiece")
    assert saved(made).encode("abc acb").ids == [3, 0, 2, 1] and "no scores" in made.notes[0]


def test_a_piece_that_loses_to_its_parts_is_a_note(draft, saved):
    made = draft(lines([*SCORED, ("b", -0.5)]), split="sentencepiece")
    assert saved(made).encode("ab").tokens == ["▁a", "b"] and "'▁ab' on line 2" in made.notes[0]


def ranked(pieces):
    return [(piece, f"-{rank}") for rank, piece in enumerate(pieces.split())]


def test_ranks_make_a_bpe(draft, saved):
    rows = [("<unk>", 0), ("<sep>", 0), *ranked("bc ▁a ab ▁ab ▁ a b c")]
    made = draft(lines(rows), split="sentencepiece")
    # As log probabilities, these scores would give ▁a b.
    assert saved(made).encode("abc ab<sep>").tokens == ["▁a", "bc", "▁ab", "<sep>"]
    assert "BPE" in made.notes[0]


BYTES = [(f"<0x{byte:02X}>", 0) for byte in range(256)]


@pytest.mark.parametrize("pieces", [[*SCORED, ("▁", -6), (";\r", -7)], ranked("▁a ▁▁ ▁ a b")])
def test_byte_pieces_spell_everything(draft, saved, pieces):
    tokenizer = saved(draft(lines([("<unk>", 0), *BYTES, *pieces]), split="sentencepiece"))
    text = "a   ｕ山\n\tb;\r "
    assert tokenizer.decode(tokenizer.encode(text).ids) == text


@pytest.mark.parametrize("rows", [PIECES, [("<unk>", 0), *ranked("un ▁un ac ▁l ▁lac ▁ u n l a c")]])
def test_steps_follow_a_sentencepiece_list(draft, saved, rows):
    texts = ["un lac un lac bleu"]
    made = draft(lines([*rows, ("zz", 0)]), split="sentencepiece")
    edited = made.subset(texts, size=len(made) - 1).extend(texts, add=20, words=["mer"])
    tokenizer = saved(edited.reorder(texts))
    encoded = tokenizer.encode("un lac bleu mer")
    assert encoded.tokens == ["▁un", "▁lac", "▁bleu", "▁mer"]
    assert tokenizer.decode(encoded.ids) == "un lac bleu mer"


def test_t5s_pieces_give_t5s_ids(draft):
    t5 = real_tokenizer("t5")
    made = draft(lines((t, t5.scores[t]) for t in t5.tokens[:32000]), split="sentencepiece")
    texts = ["The  unhappiest ﬁsh sat\nin a café, 1024 miles from 山.", "Überall ist Wunderland"]
    assert ids_of(tokenizer_of(made), texts) == ids_of(t5, texts)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\nb\n", "no entry with ▁"),
        ("▁a\t-1\nb\n", "line 1: .* every line a score or none"),
        ("▁a\t-1\nb\t-1.2.3\n", "line 2: the score of 'b' is '-1.2.3'"),
    ],
)
def test_a_bad_sentencepiece_list_is_refused(draft, content, message):
    with pytest.raises(VocabsmithError, match=message):
        draft(content, split="sentencepiece")
