import json
import random
from itertools import product

import pytest
from tokenizers import Tokenizer, models

import vocabsmith
from helpers.damage import added, edited, library, small
from helpers.editing import bpe
from helpers.families import FAMILIES, prose
from helpers.real_tokenizers import real_folder
from helpers.runs import Project
from vocabsmith.errors import VocabsmithError
from vocabsmith.inspection.diff import search
from vocabsmith.inspection.diff.differences import Difference
from vocabsmith.tokenizer.files import save_tokenizer


def ids(folder, texts):
    return [e.ids for e in library(folder).encode_batch_fast(texts, add_special_tokens=False)]


def compared(tmp_path, family, edit, both=None, **options):
    """Whatever example it gives, `tokenizers` must agree."""
    a, b = small(tmp_path / "a", family, both), edited(small(tmp_path / "b", family, both), edit)
    found = vocabsmith.diff(a, b, **options)
    if example := found.example:
        ours, theirs = (ids(folder, [example.text])[0] for folder in (a, b))
        assert example.a["ids"] == ours != theirs == example.b["ids"] and not found.alike
    return found


@pytest.mark.parametrize("family", FAMILIES)
def test_a_copy_is_identical(tmp_path, family):
    found = compared(tmp_path, family, None)
    assert found.alike and found.identical
    assert not (found.pipeline or found.settings or found.flags or found.merges or found.scores)


def test_two_merges_in_another_order(tmp_path, monkeypatch):
    # On a large vocabulary, the wider nets cannot be relied on.
    monkeypatch.setattr(search, "last_rounds", lambda *_: ())
    save_tokenizer(bpe("k l m kl lm", "k+l l+m"), tmp_path / "a")
    save_tokenizer(bpe("k l m kl lm", "l+m k+l"), tmp_path / "b")
    found = vocabsmith.diff(tmp_path / "a", tmp_path / "b")
    assert found.example.text == "klm" and len(found.merges.moved) == 1
    assert (found.example.a["tokens"], found.example.b["tokens"]) == (["kl", "m"], ["k", "lm"])


def test_where_no_text_shows_a_difference_it_claims_only_what_it_tried(tmp_path):
    save_tokenizer(bpe("a b c d ab cd", "a+b c+d"), tmp_path / "a")
    save_tokenizer(bpe("a b c d ab cd", "c+d a+b"), tmp_path / "b")
    found = vocabsmith.diff(tmp_path / "a", tmp_path / "b")
    assert found.alike and not found.identical and found.texts_tried > 1000


def replacing(pattern):
    return {"type": "Replace", "pattern": pattern, "content": "x"}


@pytest.mark.parametrize(
    ("text", "family", "edit"),
    [
        ("A", "wordpiece", lambda spec, _: spec["normalizer"].update(lowercase=True)),
        ("ʹ", "qwen", lambda spec, _: spec.update(normalizer=None)),
        ("plugh", "byte-level", lambda s, _: s.update(normalizer=replacing({"String": "plugh"}))),
        ("x.y", "byte-level", lambda s, _: s.update(normalizer=replacing({"Regex": r"(x\.y)"}))),
        (" ", "llama2", lambda spec, _: spec["normalizer"]["normalizers"].pop(0)),
        ("a" * 51, "wordpiece", lambda _, model: model.update(max_input_chars_per_word=50)),
        (" zqzqz", "llama3", lambda _, model: model.update(ignore_merges=False)),
        ("<new>", "unigram", lambda spec, _: spec["added_tokens"].append(added("<new>", 700))),
    ],
    ids=lambda value: ascii(value[:8]) if isinstance(value, str) else "",
)
def test_the_shortest_text(tmp_path, text, family, edit):
    assert len(compared(tmp_path, family, edit).example.text) <= len(text)


@pytest.mark.parametrize("flag", ["lstrip", "rstrip", "single_word", "normalized"])
def test_an_added_tokens_flags(tmp_path, flag):
    def with_token(spec, _):
        spec["normalizer"] = {"type": "Lowercase"}
        spec["added_tokens"].append(added("zork", 700))

    def flip(spec, _):
        spec["added_tokens"][-1][flag] = True

    found = compared(tmp_path, "byte-level", flip, with_token)
    assert found.flags == [Difference("zork", ["added", "special"], ["added", flag, "special"])]
    assert "zork" in found.example.text.lower() and len(found.example.text) <= 5


def test_a_token_that_is_part_of_a_character(tmp_path):
    found = compared(tmp_path, "byte-level", lambda _, model: model["vocab"].pop("ô"))
    assert found.tokens.dropped == ["ô"] and found.example.text.encode()[0] == 0xF4


def test_moved_ids_are_told_from_another_split(tmp_path):
    def swap(_, model):
        vocab = model["vocab"]
        vocab["a"], vocab["b"] = vocab["b"], vocab["a"]

    found = compared(tmp_path, "byte-level", swap)
    assert [token.token for token in found.tokens.moved] == ["a", "b"]
    assert found.example.text == "a" and found.split_example is None
    found = compared(
        tmp_path, "byte-level", lambda s, m: (swap(s, m), m["merges"].remove(["h", "e"]))
    )
    assert (found.example.text, found.split_example.text) == ("a", "he")


def test_templates_and_pairs(tmp_path):
    found = compared(tmp_path, "wordpiece", lambda spec, _: spec["post_processor"]["single"].pop())
    assert not found.alike and found.template_example.b["tokens"] == ["<s>", "a"]
    found = compared(
        tmp_path,
        "wordpiece",
        lambda s, _: s["post_processor"]["pair"][1]["Sequence"].update(type_id=0),
    )
    assert not found.alike and found.template_example.b["type_ids"] == [0, 0]


def test_settings_that_were_not_applied_are_named(tmp_path):
    listed = {"1": {"content": "<s>", "lstrip": True}}
    config = {"eos_token": "<pad>", "model_max_length": 9, "added_tokens_decoder": listed}
    a = small(tmp_path / "a", "byte-level", config={"eos_token": "</s>"})
    b = small(
        tmp_path / "b", "byte-level", lambda spec, _: spec.update(padding=None), config=config
    )
    found = vocabsmith.diff(a, b)
    assert found.alike and set(found.untested) == {"padding", "added_tokens_decoder"}
    assert found.roles == [Difference("eos_token", "</s>", "<pad>")]
    assert Difference("model_max_length", None, 9) in found.settings


def test_tokens_are_matched_by_bytes_across_families(tmp_path):
    families = ("byte-level", "llama2", "wordpiece", "unigram")
    folders = [small(tmp_path / family, family) for family in families]
    for other, the, ending in zip(
        folders[1:], ("▁the", "the", "▁the"), ("s", "##s", "s"), strict=True
    ):
        tokens = vocabsmith.diff(folders[0], other).tokens
        moved, vocab = {t.token: t.after for t in tokens.moved}, library(other).get_vocab()
        assert tokens.by_bytes and (moved["Ġthe"], moved["s"]) == (vocab[the], vocab[ending])


def test_faulty_tokenizers_can_be_compared(tmp_path):
    a = small(tmp_path / "a", "unigram")
    raises = vocabsmith.diff(
        a, small(tmp_path / "b", "unigram", lambda _, m: m.update(unk_id=None))
    )
    assert "error" in raises.example.b and not raises.alike
    broken = small(tmp_path / "c", "byte-level", lambda _, model: model["vocab"].pop("he"))
    found = vocabsmith.diff(broken, broken, text="a")
    assert not (found.alike or found.b["loads"]) and "broken_merges" in found.b["faults"]
    with pytest.raises(VocabsmithError, match="not valid Unicode"):
        vocabsmith.diff(a, a, text="\udce9")


def tiny_pair(rng):
    """Two models of three letters, which differ in one merge's place or one score."""
    tokens, merges = list("abc"), []
    while len(tokens) < 12:
        left, right = rng.choices(tokens, k=2)
        if left + right not in tokens and len(left + right) < 5:
            tokens.append(left + right)
            merges.append((left, right))
    if rng.random() < 0.5:
        moved, vocab = list(merges), {token: i for i, token in enumerate(tokens)}
        moved.insert(rng.randrange(9), moved.pop(rng.randrange(9)))
        whole = rng.random() < 0.3
        return [models.BPE(vocab, order, ignore_merges=whole) for order in (merges, moved)]
    scores = {token: -rng.uniform(2, 6) for token in ("?", *tokens)}
    changed = scores | {rng.choice(tokens): -rng.uniform(2, 6)}
    return [models.Unigram(list(one.items()), 0) for one in (scores, changed)]


def test_it_finds_what_trying_every_text_finds(tmp_path, seeds=range(24)):
    texts = ["".join(letters) for size in range(1, 7) for letters in product("abc", repeat=size)]
    folders, differing = [tmp_path / "a", tmp_path / "b"], 0
    for seed in seeds:
        for folder, model in zip(folders, tiny_pair(random.Random(seed)), strict=True):
            folder.mkdir(exist_ok=True)
            Tokenizer(model).save(str(folder / "tokenizer.json"))
        rows = zip(texts, *(ids(folder, texts) for folder in folders), strict=True)
        if shortest := next((text for text, a, b in rows if a != b), None):
            differing += 1
            found = vocabsmith.diff(*folders)
            assert not found.alike and len(found.example.text) <= len(shortest) + 1, seed
    assert differing > len(seeds) / 3


@pytest.mark.parametrize("family", ["byte-level", "suffixed", "wordpiece", "unigram"])
def test_it_finds_what_a_corpus_finds(tmp_path, family, seeds=range(2)):
    def edit(_, model):
        if family == "unigram":
            model["vocab"][rng.randrange(4, 200)][1] -= 3
        elif family == "wordpiece":
            model["vocab"].pop(rng.choice([token for token in model["vocab"] if "##" in token]))
        else:
            model["merges"].append(model["merges"].pop(rng.randrange(100)))

    shown = 0
    for seed in seeds:
        rng = random.Random(seed)
        found = compared(tmp_path, family, edit)
        assert not found.identical
        if found.alike:
            assert ids(tmp_path / "a", prose()[:40]) == ids(tmp_path / "b", prose()[:40]), seed
        shown += not found.alike
    assert shown


@pytest.mark.slow
def test_minilm_is_bert_with_stored_settings():
    found = vocabsmith.diff(real_folder("bert"), real_folder("minilm"))
    assert found.identical and {"truncation", "padding"} <= set(found.untested)


def test_the_command(tmp_path):
    small(tmp_path / "a", "byte-level")
    small(tmp_path / "b", "byte-level", lambda _, model: model["merges"].remove(["h", "e"]))
    shown = Project(tmp_path).vocabsmith("diff", "a", "b", "--text", "a he", succeeds=False)
    assert "Merges:   1 dropped: 'h e'" in shown and "The text 'a he':" in shown
    assert "They encode 'he' differently:\n  A: 'he'  [" in shown
    assert json.loads(Project(tmp_path).vocabsmith("diff", "a", "a", "--json"))["identical"]
