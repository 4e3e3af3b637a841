import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from tiny_models import byte_tokenizer, edit_json, word_tokenizer
from vocabsmith.checks.model_checks import model_id_check
from vocabsmith.checks.side_checks import side_checks
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.weights import write_model
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.spelling import placeholder

SIX = word_tokenizer("<unk> a b c d e")
TEN = word_tokenizer("<unk> a b c d e f g h i")
LANGUAGES = word_tokenizer("<unk> a b c d e f g h i <de> <fr>")
EMBEDDINGS = "model.embed_tokens.weight"


def table(rows, start=0):
    """Row r holds r + start, twice."""
    return np.repeat(np.arange(start, start + rows, dtype=np.float32)[:, None], 2, axis=1)


def folder_of(path, size, tensors=None, generation=None, **config):
    """A model folder written by hand. Nothing in this file needs torch."""
    path = path / "base"
    path.mkdir(exist_ok=True)
    save_file(tensors or {EMBEDDINGS: table(size)}, path / "model.safetensors", {"format": "pt"})
    defaults = {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "vocab_size": size}
    edit_json(path / "config.json", **{**defaults, "bos_token_id": 0, "eos_token_id": 0, **config})
    if generation:
        edit_json(path / "generation_config.json", **generation)
    return path


def write(source, base, result):
    target = source.with_name(f"{source.name}-edited")
    facts = write_model(source, base, result, target, "the base")
    check = model_id_check(source, target, base, result)
    assert check.passed, check.detail
    return target, facts


def rows_in(folder, name=EMBEDDINGS):
    return load_file(folder / "model.safetensors")[name][:, 0].tolist()


def json_in(folder, name="config.json"):
    return json.loads((folder / name).read_text())


def only(tokenizer, words):
    return tokenizer.with_tokens(words.split())


@pytest.mark.parametrize("tied", [True, False])
def test_a_masked_models_bias_and_matrices_follow_and_a_layer_as_wide_does_not(tmp_path, tied):
    matrices = {"bert.embeddings.word_embeddings.weight": 0}
    if not tied:
        matrices["cls.predictions.decoder.weight"] = 10
    tensors = {name: table(6, start) for name, start in matrices.items()}
    tensors["cls.predictions.bias"] = np.arange(6, dtype=np.float32)
    tensors["bert.encoder.layer.0.intermediate.dense.weight"] = table(6)
    source = folder_of(
        tmp_path, 6, tensors, model_type="bert", intermediate_size=6, tie_word_embeddings=tied
    )
    target, facts = write(source, SIX, only(SIX, "<unk> b c d e"))
    assert load_file(target / "model.safetensors")["cls.predictions.bias"].tolist() == [
        0,
        2,
        3,
        4,
        5,
    ]
    for name, start in matrices.items():
        assert rows_in(target, name) == [start + row for row in (0, 2, 3, 4, 5)]
    assert rows_in(target, "bert.encoder.layer.0.intermediate.dense.weight") == list(range(6))
    assert facts["parameters"] == (
        {"base": 30, "result": 27} if tied else {"base": 42, "result": 37}
    )


def test_new_tokens_take_spare_rows_as_the_mean_of_their_pieces(tmp_path):
    base = replace(TEN, model={"type": "BPE", "unk_token": "<unk>"})
    result = base.with_tokens([*base.tokens, "ab", "cii"])
    target, facts = write(folder_of(tmp_path, 16), base, result)
    assert rows_in(target) == [*range(10), 1.5, 7, 12, 13, 14, 15]
    assert (facts["new_rows"], json_in(target)["vocab_size"]) == (2, 16)


def test_a_new_word_piece_is_spelt_with_pieces_that_continue_a_word(tmp_path):
    model = {"type": "WordPiece", "unk_token": "<unk>", "continuing_subword_prefix": "##"}
    base = word_tokenizer("<unk> # a b ##a ##b")
    base = replace(base, model={**model, "max_input_chars_per_word": 100})
    result = base.with_tokens([*base.tokens, "ab", "##ab", "##z"])
    target, facts = write(folder_of(tmp_path, 6), base, result)
    assert rows_in(target)[6:] == [3.5, 4.5, 2.5]
    assert "cannot spell 1 of the new tokens" in facts["notes"][0]


def test_a_retrained_vocabulary_starts_from_the_bases_pieces(tmp_path):
    base, result = byte_tokenizer(["ééé"], 1), byte_tokenizer(["café"], 4)
    target, _ = write(folder_of(tmp_path, len(base)), base, result)
    pieces = [base.ids[token] for token in ("c", "a", "f", "Ã©")]
    assert rows_in(target)[result.ids["cafÃ©"]] == np.mean(pieces)


def test_ids_follow_in_every_file_and_again_after_a_second_edit(tmp_path):
    generation = {
        "forced_bos_token_id": 11,
        "eos_token_id": [10, 2],
        "suppress_tokens": [1, 3],
        "begin_suppress_tokens": [1],
        "bad_words_ids": [[2, 3], [2, 1]],
        "forced_decoder_ids": [[1, None], [2, 11]],
        "sequence_bias": [[[9], -2.0], [[1], 3]],
        "top_k": 11,
    }
    tasks = {"to_german": {"forced_bos_token_id": 10, "max_length": 10}}
    source = folder_of(
        tmp_path, 12, None, generation, forced_bos_token_id=11, task_specific_params=tasks
    )
    result = only(LANGUAGES, "<unk> b c i <de> <fr>")
    target, _ = write(source, LANGUAGES, result)
    assert json_in(target, "generation_config.json") == {
        "forced_bos_token_id": 5,
        "eos_token_id": [4, 1],
        "suppress_tokens": [2],
        "begin_suppress_tokens": None,
        "bad_words_ids": [[1, 2]],
        "forced_decoder_ids": [[1, None], [2, 5]],
        "sequence_bias": [[[3], -2.0]],
        "top_k": 11,
    }
    config = json_in(target)
    assert (config["forced_bos_token_id"], config["vocab_size"]) == (5, 6)
    assert config["task_specific_params"] == {
        "to_german": {"forced_bos_token_id": 4, "max_length": 10}
    }
    assert json_in(target, "tokenizer.json")["model"]["vocab"]["<fr>"] == 5
    again, _ = write(target, result, only(result, "<fr> <de> b <unk>"))
    assert json_in(again, "generation_config.json")["eos_token_id"] == [1, 2]
    assert rows_in(again) == [11, 10, 2, 0]


def test_ids_in_other_parts_of_a_config_follow_or_are_reported(tmp_path):
    parts = {
        "eyes": {"image_token_id": 5, "insert_layer_id": 5, "pad_token_id": 4},
        "voice": {"vocab_size": 9, "eos_token_id": 5},
    }
    source = folder_of(tmp_path, 6, None, None, cursor_id=3, **parts)
    result = only(SIX, "<unk> e d")
    target, facts = write(source, SIX, result)
    assert json_in(target)["eyes"] == parts["eyes"] | {"image_token_id": 1}
    assert json_in(target)["voice"] == parts["voice"]
    cursor, pad = facts["notes"]
    assert cursor.startswith("cursor_id in config.json still holds 3") and "'c' is gone" in cursor
    assert pad.startswith("eyes.pad_token_id") and "'d' now has id 2" in pad
    edit_json(target / "config.json", eyes=parts["eyes"] | {"image_token_id": 2})
    assert "eyes.image_token_id" in model_id_check(source, target, SIX, result).detail


def test_a_special_token_without_a_row(tmp_path):
    source = folder_of(tmp_path, 11)
    in_place, _ = write(source, LANGUAGES, only(LANGUAGES, "a <unk> b c d e f g h i <de> <fr>"))
    assert (rows_in(in_place)[:3], json_in(in_place)["vocab_size"]) == ([1, 0, 2], 11)
    target, facts = write(source, LANGUAGES, only(LANGUAGES, "<fr> <unk> c"))
    assert rows_in(target) == [5, 0, 3]
    assert json_in(target, "generation_config.json")["suppress_tokens"] == [0]
    assert "'<fr>' lay past the base's vocab_size" in facts["notes"][0]


def test_side_files_are_carried_unless_they_hold_the_old_ids(tmp_path):
    source = folder_of(tmp_path, 10)
    carried = ["USE_POLICY.md", "LICENSE", "spelling.json", "qformer_tokenizer/vocab.txt"]
    left = ["vocab.txt", "modeling.py", "onnx/config.json", "tf_model.h5"]
    noted = {"words.txt": "\n".join(TEN.tokens), "ids.json": json.dumps(TEN.ids)}
    noted |= {"params.json": '{"vocab_size": 10}', "corpus.txt": "a " * 600_000}
    files = dict.fromkeys(carried + left, '{"colour": "color"}') | noted
    for name, text in (files | {"processor_config.json": '{"image_token_id": 9}'}).items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)
    result = only(TEN, "<unk> i")
    target, facts = write(source, TEN, result)
    assert [name for name in files if (target / name).exists()] == carried
    assert sorted(note.split()[0] for note in facts["notes"]) == sorted(noted)
    assert json_in(target, "processor_config.json") == {"image_token_id": 1}

    def verdict():
        return next(side_checks(source, target, TEN, result, [], target))

    assert verdict().passed
    edit_json(target / "processor_config.json", image_token_id=0)
    assert verdict().detail == "processor_config.json does not say what it said."
    (target / "LICENSE").unlink()
    assert verdict().detail == "LICENSE is missing."


def test_an_id_left_to_the_class_is_written_out(tmp_path):
    source = folder_of(tmp_path, 6, bos_token_id=..., eos_token_id=...)  # Llama's are 1 and 2.
    config = json_in(write(source, SIX, only(SIX, "b <unk>"))[0])
    assert (config["bos_token_id"], config["eos_token_id"]) == (None, 0)


def test_an_id_that_names_no_token_does_not_come_to_name_one(tmp_path):
    source = folder_of(tmp_path, 8, pad_token_id=6, bos_token_id=-1)
    target, facts = write(source, SIX, SIX.with_tokens([*SIX.tokens, "z"]))
    assert (json_in(target)["pad_token_id"], json_in(target)["bos_token_id"]) == (None, -1)
    assert "pad_token_id in config.json no longer holds 6" in facts["notes"][0]


def test_keeping_ids_keeps_the_weights_and_suppresses_the_dropped(tmp_path):
    source = folder_of(tmp_path, 8, eos_token_id=5, num_beams=3)
    result = SIX.with_tokens(["<unk>", placeholder(1), "b", placeholder(3), "d", "e"])
    target, facts = write(source, SIX, result)
    weights = [(folder / "model.safetensors").read_bytes() for folder in (source, target)]
    assert weights[0] == weights[1]
    assert facts["new_rows"] == 0
    expected = {"bos_token_id": 0, "eos_token_id": 5, "num_beams": 3, "suppress_tokens": [1, 3]}
    assert json_in(target, "generation_config.json") == expected
    again, _ = write(target, result, only(result, "<unk> e"))
    assert json_in(again, "generation_config.json")["suppress_tokens"] is None


@settings(derandomize=True, deadline=None, database=None, max_examples=20)
@given(st.permutations(range(1, 10)), st.integers(0, 9), st.sampled_from(["f2", "f4", "f8"]))
def test_every_surviving_token_keeps_its_row(tmp_path_factory, order, size, dtype):
    kept = [*order[:size], 0]
    source = folder_of(tmp_path_factory.mktemp("any"), 12, {EMBEDDINGS: table(12).astype(dtype)})
    target, _ = write(source, TEN, TEN.with_tokens(TEN.tokens[i] for i in kept))
    assert rows_in(target) == kept + ([10, 11] if size == 9 else [])


@pytest.mark.parametrize(
    ("size", "tensors", "config", "message"),
    [
        (9, None, {}, r"10 tokens but the model has 9 rows: 'i' \(id 9\) has none"),
        (64, {EMBEDDINGS: table(66)}, {}, "says vocab_size 64, but .* has 66 rows"),
        (10, {EMBEDDINGS: table(10).astype("i1")}, {}, "is quantised"),
        (10, {EMBEDDINGS: table(10), "lm_head.scales": table(10)}, {}, "is quantised"),
        (11, {EMBEDDINGS: table(11), "novel.weight": table(11)}, {}, "novel.weight is as long"),
        (10, {"lm_head.weight": table(10), "a.b": table(10)}, {"n": 10}, "a.b is as long"),
        (10, {"lm_head.weight": table(10), EMBEDDINGS: table(11)}, {}, "1 more rows than its head"),
        (10, None, {"eos_token_id": 9}, "eos_token_id in the config.json .* the token 'i'"),
        (10, None, {"model_type": "roberta", "pad_token_id": 1}, "'a', so that must stay 1"),
        (10, None, {"model_type": "no-such-type"}, "transformers cannot read the config.json"),
    ],
)
def test_a_model_that_does_not_fit_is_explained(tmp_path, size, tensors, config, message):
    source = folder_of(tmp_path, size, tensors, **config)
    with pytest.raises(VocabsmithError, match=message):
        write(source, TEN, only(TEN, "a <unk> b"))
    assert [path.name for path in tmp_path.iterdir()] == ["base"]


def test_broken_files_are_explained(tmp_path):
    weights = folder_of(tmp_path, 6) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4])
    with pytest.raises(VocabsmithError, match="not a whole safetensors file"):
        write(weights.parent, SIX, SIX)
    weights.rename(weights.with_name("model-1-of-2.safetensors"))
    index = {"a": "model-0-of-2.safetensors", "b": "model-1-of-2.safetensors"}
    edit_json(weights.with_name("model.safetensors.index.json"), weight_map=index)
    with pytest.raises(VocabsmithError, match=r"names model-0-of-2\.safetensors, which is not"):
        write(weights.parent, SIX, SIX)


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config.json", {"eos_token_id": 2}, "named 'e' and now names 'd'"),
        ("config.json", {"eos_token_id": ...}, "named 'e' and now names 'd'"),
        ("config.json", {"pad_token_id": 5}, "past the last row"),
        ("config.json", {"vocab_size": 6}, "says vocab_size 6"),
        ("generation_config.json", {"suppress_tokens": ...}, "named 'd' and now names no token"),
    ],
)
def test_the_id_check_fails_on_a_stale_config(tmp_path, file, changes, message):
    source = folder_of(tmp_path, 6, None, {"suppress_tokens": [4]}, eos_token_id=5)
    result = only(SIX, "<unk> e d")
    target, _ = write(source, SIX, result)
    edit_json(target / file, **changes)
    check = model_id_check(source, target, SIX, result)
    assert check.passed is False
    assert message in check.detail


def test_weights_are_written_without_torch(tmp_path):
    source = folder_of(tmp_path, 6)
    save_tokenizer(SIX, source)
    script = """
import sys
sys.modules["torch"] = None
from pathlib import Path
from vocabsmith.model.weights import write_model
from vocabsmith.checks.model_checks import logits_check, model_id_check
from vocabsmith.tokenizer.loading import load_tokenizer

source, target = map(Path, sys.argv[1:])
base = load_tokenizer(source)
result = base.with_tokens(reversed(base.tokens))
write_model(source, base, result, target, "the base")
print(model_id_check(source, target, base, result).passed)
print(logits_check(source, target, base, result, ["a"]))
"""
    command = [sys.executable, "-c", script, source, tmp_path / "out"]
    ids, logits = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert ids == "True"
    assert "passed=None" in logits
    assert 'pip install ".[model]"' in logits
    assert rows_in(tmp_path / "out") == [5, 4, 3, 2, 1, 0]
