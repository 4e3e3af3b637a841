import json
from dataclasses import replace

import pytest

import vocabsmith
from helpers.editing import bpe, tokens_of
from helpers.families import small_tokenizer
from helpers.real_tokenizers import real_folder, real_tokenizer
from helpers.runs import Project
from helpers.tiny_models import edit_json
from vocabsmith.errors import VocabsmithError
from vocabsmith.inspection.warnings import warnings_of
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.front_end import AddedToken

TRUNCATION = {"max_length": 8, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}


def broken(folder, family, damage):
    save_tokenizer(small_tokenizer(family), folder)
    spec = json.loads((folder / "tokenizer.json").read_text())
    damage(spec, spec["model"])
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    return folder


@pytest.mark.parametrize(
    ("name", "family", "damage"),
    [
        ("empty_vocabulary", "byte-level", lambda _, model: model.update(vocab={}, merges=[])),
        ("holes", "wordlevel", lambda _, model: model["vocab"].pop("the")),
        ("duplicate_ids", "wordlevel", lambda _, model: model["vocab"].update(twin=9)),
        ("duplicate_tokens", "unigram", lambda _, model: model["vocab"].append(model["vocab"][9])),
        ("stale_ids", "wordlevel", lambda spec, _: spec["padding"].update(pad_id=9)),
        ("stale_ids", "wordlevel", lambda spec, _: spec["added_tokens"][1].update(id=50256)),
        ("broken_merges", "byte-level", lambda _, model: model["merges"].append(["q", "q"])),
        ("missing_unknown_token", "wordlevel", lambda _, model: model.update(unk_token="[UNK]")),
        ("missing_unknown_token", "unigram", lambda _, model: model.update(unk_id=9999)),
        ("missing_decoder", "byte-level", lambda spec, _: spec.update(decoder=None)),
        ("missing_decoder", "wordpiece", lambda spec, _: spec.update(decoder=None)),
        ("mismatched_decoder", "unigram", lambda spec, _: spec.update(decoder={"type": "Fuse"})),
        ("mismatched_decoder", "llama2", lambda spec, _: spec["decoder"]["decoders"].pop(1)),
    ],
)
def test_faults(tmp_path, name, family, damage):
    faults = vocabsmith.inspect(broken(tmp_path, family, damage), text="a cat").faults
    assert [fault.name for fault in faults] == [name] and faults[0].fix


@pytest.mark.parametrize(
    ("name", "family", "damage"),
    [
        ("unreachable_tokens", "byte-level", lambda _, model: model["merges"].pop()),
        ("missing_bytes", "suffixed", lambda _, model: model.update(byte_fallback=True)),
        ("stored_truncation", "wordlevel", lambda spec, _: spec.update(truncation=TRUNCATION)),
        ("stored_dropout", "byte-level", lambda _, model: model.update(dropout=0.1)),
        ("no_unknown_token", "unigram", lambda _, model: model.update(unk_id=None)),
    ],
)
def test_warnings(tmp_path, name, family, damage):
    found = vocabsmith.inspect(broken(tmp_path, family, damage))
    assert name in [warning.name for warning in found.warnings] and not found.faults


def warned(tokenizer):
    return {found.name: found.problem for found in warnings_of(tokenizer)}


def test_a_token_that_an_added_token_cuts():
    to_bytes = small_tokenizer("byte-level").pre_tokenizer
    whole = replace(bpe("Ċ Ġ ĊĠ ĊĠĠ", "Ċ+Ġ ĊĠ+Ġ"), pre_tokenizer=to_bytes)
    assert tokens_of(whole, "\n  ") == ["ĊĠĠ"] and "unreachable_tokens" not in warned(whole)
    cut = replace(whole, tokens=(*whole.tokens, "  "), added=(AddedToken("  ", special=False),))
    assert tokens_of(cut, "\n  ") == ["Ċ", "  "]
    assert "'\\n  ' holds the added token '  '" in warned(cut)["unreachable_tokens"]


def test_a_bpe_that_deletes_what_it_lacks():
    tokenizer = bpe("C O ?")
    assert tokens_of(tokenizer, "CNO") == ["C", "O"]
    assert "deleted" in warned(tokenizer)["no_unknown_token"]
    assert warned(replace(tokenizer, model={**tokenizer.model, "unk_token": "?"})) == {}


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_stock_tokenizers_lose_no_token_and_no_text(name):
    assert warned(real_tokenizer(name)) == {}


def test_a_git_lfs_pointer_is_named(tmp_path):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    (tmp_path / "tokenizer.json").write_text(pointer)
    with pytest.raises(VocabsmithError, match=r"tokenizer\.json is a Git LFS pointer"):
        vocabsmith.inspect(tmp_path)


def test_ids_beyond_the_models_rows(tmp_path):
    save_tokenizer(small_tokenizer("byte-level"), tmp_path)
    edit_json(tmp_path / "config.json", model_type="gpt2", vocab_size=699)
    assert [fault.name for fault in vocabsmith.inspect(tmp_path).faults] == ["ids_beyond_model"]


@pytest.mark.parametrize(
    "name", ["gpt2", "roberta", "modernbert", "bert", "t5", "minilm", "whisper"]
)
def test_stock_tokenizers_have_no_fault(name):
    assert vocabsmith.inspect(real_folder(name)).faults == []


def test_warnings_alone_exit_with_zero(tmp_path):
    shown = Project(tmp_path).vocabsmith("inspect", real_folder("smollm2"), "--text", "a café 12")
    assert "byte-level BPE, 49,152 tokens" in shown and "'a' ' café' ' ' '1' '2'" in shown
    assert "Warning (auto_tokenizer_disagrees)" in shown and "Warning (missing_bytes)" in shown


def test_a_fault_exits_with_one_and_json_is_for_scripts(tmp_path):
    folder = broken(tmp_path / "t", "wordlevel", lambda _, model: model["vocab"].pop("the"))
    shown = Project(tmp_path).vocabsmith("inspect", folder, "--json", succeeds=False)
    assert json.loads(shown)["faults"][0]["name"] == "holes"
