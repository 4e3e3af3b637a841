"""`inspect --weights`, on tables with rows that are made to look untrained, and on real ones."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import vocabsmith
from helpers.families import small_tokenizer
from helpers.real_tokenizers import real_folder, real_tokenizer
from helpers.runs import Project
from helpers.tiny_models import edit_json, word_tokenizer
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.tokenizer.files import save_tokenizer

INPUT, HEAD = "model.embed_tokens.weight", "lm_head.weight"
WORDS = word_tokenizer(" ".join(["<unk>", *(f"w{n}" for n in range(1, 600))]))
RANDOM = np.random.default_rng(0)


def rows(count, width=32):
    return RANDOM.normal(size=(count, width)).astype(np.float32)


def save(folder, tokenizer, tensors):
    save_tokenizer(tokenizer, folder)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    ids = {"bos_token_id": 0, "eos_token_id": 0, "tie_word_embeddings": HEAD not in tensors}
    edit_json(folder / "config.json", model_type="llama", vocab_size=len(tensors[INPUT]), **ids)
    return folder


def untrained(model):
    warnings = vocabsmith.inspect(model, weights=True).warnings
    return next((one.ids for one in warnings if one.name == "untrained_tokens"), [])


@pytest.mark.parametrize("width", [2, 8, 64])
@pytest.mark.parametrize("shift", [0, 5])
def test_a_table_of_distinct_rows_has_none(tmp_path, width, shift):
    tokenizer = small_tokenizer("byte-level")
    assert (
        untrained(save(tmp_path, tokenizer, {INPUT: rows(len(tokenizer) + 6, width) + shift})) == []
    )


@pytest.mark.parametrize("name", [INPUT, HEAD])
def test_rows_that_lie_with_the_spare_ones_are_found_but_not_a_role(tmp_path, name):
    tensors = {key: rows(610) for key in (INPUT, name)}
    tensors[name][[0, 17, 300, *range(600, 610)]] = rows(1) + rows(13) * 0.2
    assert untrained(save(tmp_path, WORDS, tensors)) == [17, 300]


def test_a_tight_group_is_found_without_a_token_that_is_known_to_be_unused(tmp_path):
    table = rows(600)
    table[40:46] = rows(1) * 0.5 + rows(6) * 0.005
    table[100:110] = rows(1) + rows(10) * 0.25  # Related words.
    assert untrained(save(tmp_path, WORDS, {INPUT: table})) == list(range(40, 46))


def test_decayed_and_copied_input_rows_are_found(tmp_path):
    table = rows(600)
    table[5] *= 1e-4
    table[599] = table[9]
    save(tmp_path, WORDS, {INPUT: table, HEAD: rows(600)})
    printed = Project(tmp_path).vocabsmith("inspect", ".", "--weights", "--json")
    (warning,) = json.loads(printed)["warnings"]
    assert warning["ids"] == [5, 599] and "'w5', 'w599'" in warning["problem"]
    assert vocabsmith.inspect(tmp_path).warnings == []


def test_reset_acts_on_what_inspect_lists(tmp_path):
    table = rows(600)
    table[[5, 9]] = 0
    source = save(tmp_path / "base", WORDS, {INPUT: table})
    write_model(source, WORDS, WORDS, tmp_path / "model", "it", reset="untrained")
    after = load_file(tmp_path / "model/model.safetensors")[INPUT]
    assert np.flatnonzero((after != table).any(axis=1)).tolist() == untrained(source) == [5, 9]


def test_a_tokenizer_alone_is_refused(tmp_path):
    save_tokenizer(WORDS, tmp_path)
    with pytest.raises(VocabsmithError, match=r"has no weights.*remove --weights"):
        untrained(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "among", "most"),
    [
        (
            "gpt2",
            ["ĠexternalToEVA", "StreamerBot", "rawdownload", "ĠTheNitrome"],
            70,
        ),
        (
            "smollm2",
            ["<jupyter_start>", "ManagementPlaneProtection"],
            40,
        ),
        ("t5", ["<extra_id_99>"], 80),
    ],
)
def test_published_models(name, among, most):
    found = {real_tokenizer(name).tokens[i] for i in untrained(real_folder(name, weights=True))}
    assert found >= set(among) and len(found) <= most
    assert found.isdisjoint(["<|im_start|>", "<|endoftext|>", "<pad>", "<extra_id_0>"])
