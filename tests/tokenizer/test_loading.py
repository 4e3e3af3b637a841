import json
import shutil

import pytest
from tokenizers import CharBPETokenizer, Tokenizer
from transformers import AutoTokenizer, BertTokenizer

from helpers.editing import bpe, ids_of, reordered, subsetted
from helpers.families import prose, small_tokenizer
from helpers.real_tokenizers import real_folder, real_tokenizer
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

TEXTS = [*AWKWARD_TEXTS, "a <mask> [MASK] <|endoftext|> b"]


@pytest.mark.parametrize(
    "name", ["gpt2", "roberta", "smollm2", "modernbert", "bert", "t5", "minilm"]
)
def test_saving_keeps_the_files_ids_and_the_classs_defaults(name, tmp_path):
    source = real_folder(name)
    save_tokenizer(real_tokenizer(name), tmp_path)
    shutil.copy(source / "config.json", tmp_path)
    old, new = (Tokenizer.from_file(str(f / "tokenizer.json")) for f in (source, tmp_path))
    assert [e.ids for e in new.encode_batch(TEXTS)] == [e.ids for e in old.encode_batch(TEXTS)]
    theirs, ours = map(AutoTokenizer.from_pretrained, (source, tmp_path))
    assert ours.get_vocab() == theirs.get_vocab()
    assert ours(TEXTS)["input_ids"] == ids_of(real_tokenizer(name), TEXTS, template=True)
    for setting in ("special_tokens_map", "model_max_length", "model_input_names", "chat_template"):
        assert getattr(ours, setting) == getattr(theirs, setting), setting


def test_berts_own_class_does_not_lower_a_cased_result(tmp_path):
    save_tokenizer(small_tokenizer("wordpiece"), tmp_path)
    assert BertTokenizer.from_pretrained(tmp_path).tokenize("The") == ["The"]


def test_an_edited_t5_gains_no_sentinels_and_keeps_its_unknown(tmp_path):
    smaller = subsetted(real_tokenizer("t5"), prose()[:5], size=600).tokenizer
    save_tokenizer(reordered(smaller, prose()[:5]).tokenizer, tmp_path)
    shutil.copy(real_folder("t5") / "config.json", tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert len(loaded) == 600
    assert loaded("語")["input_ids"][-2:] == [loaded.unk_token_id, loaded.eos_token_id]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("gpt2", ["vocab.json", "merges.txt"]),
        ("roberta", ["vocab.json", "merges.txt"]),
        ("bert", ["vocab.txt"]),
        ("mbert", ["vocab.txt"]),
    ],
)
def test_older_files_saved_on_windows_give_the_same_ids(name, files, tmp_path):
    for file in files:
        text = (real_folder(name) / file).read_bytes().decode()
        (tmp_path / file).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    expected = ids_of(real_tokenizer(name), TEXTS, template=True)
    assert ids_of(load_tokenizer(tmp_path), TEXTS, template=True) == expected


def test_a_bare_uncased_list_with_accents_keeps_them(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\nsää\nsaa")
    assert ids_of(load_tokenizer(tmp_path), ["Sää saa"]) == [[3, 4]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"vocab.txt": "[UNK]\n[CLS]\n[SEP]\na\n\nb"}, "line 5 is blank"),
        ({"vocab.txt": "[UNK]\n[CLS]\n[SEP]\na\na"}, "line 5 repeats 'a' from line 4"),
        ({"vocab.txt": "a\nb"}, "use the vocab step"),
        ({"tokenizer.json": "{"}, "not valid JSON"),
        ({"tokenizer.json": "[" * 100_000}, "not valid JSON"),
        ({"tokenizer.json": '{"a": 0}'}, "not a tokenizer.json"),
        ({"tokenizer.json": '{"model": {"vocab": 7}}'}, "structure of a tokenizer.json"),
        ({"tokenizer.json": '{"model": {"type": "Magic", "vocab": {}}}'}, "a Magic model"),
        ({"vocab.json": '{"a</w>": 0}', "merges.txt": ""}, "not a GPT-2 style"),
        ({"vocab.json": '{"Ġ": 0, "a": 1}', "merges.txt": "a b</w>"}, "tokenizer_class"),
        ({"vocab.json": '{"Ġ": 0, "▁a": 1}', "merges.txt": "▁ a"}, "not a GPT-2 style"),
        ({"vocab.json": '{"Ġ": 0, "(a": 1}', "merges.txt": "( a"}, r"such as '\(a'"),
        ({"vocab.txt": "[UNK]\n[CLS]\n[SEP]\n東京\na"}, "not as in BERT.*such as '東京'"),
    ],
)
def test_what_is_not_a_usable_tokenizer_is_refused_by_name(files, message, tmp_path):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(VocabsmithError, match=message):
        load_tokenizer(tmp_path)


@pytest.mark.parametrize(
    ("config", "lowercase", "fits"),
    [
        ({"model_type": "gpt2"}, True, False),
        ({"model_type": "openai-gpt"}, False, False),
        ({"model_type": "openai-gpt"}, True, True),
    ],
)
def test_split_files_must_fit_the_class_that_is_named(config, lowercase, fits, tmp_path):
    made = CharBPETokenizer(lowercase=lowercase)
    made.train_from_iterator(["The old man, he said."] * 2, show_progress=False)
    made.save_model(str(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps(config))
    if fits:
        assert ids_of(load_tokenizer(tmp_path), ["The man"]) == [made.encode("The man").ids]
    else:
        with pytest.raises(VocabsmithError, match=r"not made for the class.*tokenizer_class"):
            load_tokenizer(tmp_path)


def test_a_broken_merge_is_named(tmp_path):
    spec = bpe("c a t ca cat", "c+a ca+t").to_spec()
    spec["model"]["vocab"].pop("cat")
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    with pytest.raises(VocabsmithError, match="The merge 'ca t' needs 'cat'"):
        load_tokenizer(tmp_path)


def test_tokens_that_only_the_config_names_get_the_ids_that_transformers_gives(tmp_path):
    save_tokenizer(small_tokenizer("byte-level"), tmp_path)
    listed = {"700": {"content": "<tool>", "special": False, "normalized": False}}
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "mask_token": "<mask>"}
    config["added_tokens_decoder"] = listed
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    (tmp_path / "chat_template.jinja").write_text("{{ messages[0].content }}!")
    loaded = load_tokenizer(tmp_path)
    assert loaded.ids == AutoTokenizer.from_pretrained(tmp_path).get_vocab()
    assert loaded.config["chat_template"] == "{{ messages[0].content }}!"


def test_tokens_read_as_text():
    gpt2, llama = real_tokenizer("gpt2"), small_tokenizer("llama2")
    assert [gpt2.readable("ĠcafÃ©"), gpt2.readable("Ã")] == [" café", "\\xc3"]
    assert [llama.readable("▁the"), llama.readable("<0x0A>")] == [" the", "\n"]
