import json
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from huggingface_hub import ModelCard
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import vocabsmith
from helpers.families import small_tokenizer
from helpers.tiny_models import byte_tokenizer, edit_json, word_tokenizer
from vocabsmith.config.step_item import StepItem
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.new_tokens import new_token_pieces
from vocabsmith.outputs.model.id_checks import model_id_check
from vocabsmith.outputs.model.role_checks import role_check
from vocabsmith.outputs.model.row_checks import new_rows_check
from vocabsmith.outputs.model.side_checks import side_checks
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.report.card import write_card
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.loading import load_tokenizer, reload_tokenizer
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


def write(source, base, result, **declared):
    target = source.with_name(f"{source.name}-edited")
    facts = write_model(source, base, result, target, "the base", declared=declared)
    for check in (
        model_id_check(source, target, base, result, declared),
        next(side_checks(source, target, base, result, [], target, declared)),
    ):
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
    assert rows_in(target)[6:8] == [3.5, 4.5]
    assert 0 < abs(rows_in(target)[8] - 2.5) < 1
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


def test_ids_in_other_parts_of_a_config_follow_and_other_numbers_stay(tmp_path):
    parts = {
        "eyes": {"image_token_id": 5, "insert_layer_id": 5, "max_tokens": 4},
        "voice": {"vocab_size": 9, "eos_token_id": 5},
    }
    source = folder_of(tmp_path, 6, None, None, resting_id=0, **parts)
    result = only(SIX, "<unk> e d")
    target, facts = write(source, SIX, result)
    assert json_in(target)["eyes"] == parts["eyes"] | {"image_token_id": 1}
    assert (json_in(target)["voice"], facts["notes"]) == (parts["voice"], [])
    edit_json(target / "config.json", eyes=parts["eyes"] | {"image_token_id": 2})
    assert "eyes.image_token_id" in model_id_check(source, target, SIX, result).detail


UNFAMILIAR = {
    "cursor_id": lambda i: {"cursor_id": i},
    "stop_tokens": lambda i: {"stop_tokens": [i, 0]},
    "yesTokenId": lambda i: {"yesTokenId": i},
    "label_to_token": lambda i: {"label_to_token": {"good": i}},
    "logit_bias": lambda i: {"logit_bias": {str(i): 2}},
    "eyes.pad_token_id": lambda i: {"eyes": {"pad_token_id": i}},
    "heads.0.token": lambda i: {"heads": [{"token": i}]},
    "audio_token_start_index": lambda i: {"audio_token_start_index": i},
    "id_yes": lambda i: {"id_yes": i},
    "eoi_index": lambda i: {"eoi_index": i},
}


@pytest.mark.parametrize(
    "file", ["config.json", "generation_config.json", "processor_config.json", "1_Head/config.json"]
)
@pytest.mark.parametrize("name", UNFAMILIAR)
def test_an_unfamiliar_id_field_stops_until_the_user_says_what_it_is(tmp_path, name, file):
    source, result = folder_of(tmp_path, 6), only(SIX, "<unk> e d")
    (source / "1_Head").mkdir()
    (source / "modules.json").write_text('[{"path": "1_Head", "type": "library.models.Head"}]')
    edit_json(source / file, **UNFAMILIAR[name](5))
    with pytest.raises(VocabsmithError, match=f"{file} holds 5.*'e'.*id_fields: {{{name}: true}}"):
        write(source, SIX, result)
    for is_id, expected in ((True, 1), (False, 5)):
        target, _ = write(source, SIX, result, **{name: is_id})
        assert UNFAMILIAR[name](expected).items() <= json_in(target, file).items()
    with pytest.raises(VocabsmithError, match="the token 'e', which the result does not have"):
        write(source, SIX, only(SIX, "<unk> d"), **{name: True})


def test_a_special_token_without_a_row(tmp_path):
    source = folder_of(tmp_path, 11)
    in_place, _ = write(source, LANGUAGES, only(LANGUAGES, "a <unk> b c d e f g h i <de> <fr>"))
    assert (rows_in(in_place)[:3], json_in(in_place)["vocab_size"]) == ([1, 0, 2], 11)
    target, facts = write(source, LANGUAGES, only(LANGUAGES, "<fr> <unk> c"))
    assert rows_in(target) == [5, 0, 3]
    assert json_in(target, "generation_config.json")["suppress_tokens"] == [0]
    assert "'<fr>' lay past the base's vocab_size" in facts["notes"][0]


def with_files(folder, names, text="{}"):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_only_what_a_loader_reads_and_the_licence_are_carried(tmp_path):
    source = folder_of(tmp_path, 10)
    carried = ["LICENSE", "LICENSE-MIT", "NOTICE.txt", "Notice", "USE_POLICY.md", "licence.md"]
    carried += ["license-model.txt", "COPYING.LESSER", "ATTRIBUTION.md"]
    carried += ["LICENSES/MIT.txt", "qformer_tokenizer/vocab.txt", "1_Pooling/config.json"]
    left = ["train.txt", "notes.md", "args.json", "TODO", "license_plates.txt", "LICENSE_KEY"]
    left += [
        "patents.txt",
        "modeling.py",
        "1_Pooling/training_args.bin",
        "qformer_tokenizer/notes.txt",
        ".env",
    ]
    folders = ["2024_run/config.json", "my_processor/data.json", "checkpoint-5/model.safetensors"]
    with_files(source, [*carried, *left, *folders, "vocab.txt", "onnx/config.json", "tf_model.h5"])
    (source / "modules.json").write_text('[{"path": ""}, {"path": "1_Pooling"}]')
    edit_json(source / "processor_config.json", image_token_id=9)
    result = only(TEN, "<unk> i")
    target, facts = write(source, TEN, result)
    made = ["new_tokens.json", "README.md", "config.json", "model.safetensors", "modules.json"]
    made += ["processor_config.json", "tokenizer.json", "tokenizer_config.json"]
    found = [file.relative_to(target).as_posix() for file in target.rglob("*") if file.is_file()]
    assert sorted(found) == sorted(carried + made)
    listed = facts["notes"][0].partition(": ")[2].removesuffix(".").split(", ")
    assert sorted(listed) == sorted([*left, "2024_run/", "my_processor/", "checkpoint-5/"])
    assert json_in(target, "processor_config.json") == {"image_token_id": 1}

    def verdict():
        return next(side_checks(source, target, TEN, result, [], target))

    edit_json(target / "processor_config.json", image_token_id=0)
    assert verdict().detail == "processor_config.json does not say what it said."
    (target / "LICENSE").unlink()
    assert verdict().detail == "LICENSE is missing."
    with_files(target, ["train.txt"])
    assert verdict().detail == "No loader reads train.txt."


def test_no_shared_file_has_a_credential_a_local_path_or_training_arguments(tmp_path):
    private = {
        "_name_or_path": "runs/SECRET",
        "use_auth_token": "SECRET",
        "note": "hf_" + "SECRET" * 6,
        "write_token": "hf_" + "SECRET" * 6,
        "huggingface_token": "SECRET",
        "judge": ["sk-" + "SECRET" * 6],
        "data": "https://example.org/a?X-Amz-Signature=SECRET",
        "teacher": {"source": "/home/SECRET/model", "width": 3},
        "training_args": {"run": "SECRET"},
        "cache_dir": "SECRET",
    }
    labels = {"id2label": {"0": "/people/person"}}
    source = folder_of(tmp_path, 6, None, private, **private, **labels)
    save_tokenizer(SIX, source)
    for name in ("tokenizer_config.json", "processor_config.json"):
        edit_json(source / name, **private)
    metadata = {"format": "pt", "output_dir": "SECRET"}
    save_file({EMBEDDINGS: table(6)}, source / "model.safetensors", metadata)
    base = load_tokenizer(source)
    target, facts = write(source, base, base)
    assert [file.name for file in target.iterdir() if b"SECRET" in file.read_bytes()] == []
    assert (labels | {"teacher": {"width": 3}}).items() <= json_in(target).items()
    assert "use_auth_token in config.json" in facts["notes"][0]


@pytest.mark.parametrize(
    ("module", "files", "message"),
    [
        ({"path": "1_Dense"}, {"1_Dense/config.json": '{"in_features": 6}'}, "a place for each"),
        ({"path": "1_Idf"}, {"1_Idf/tokenizer.json": "{}"}, "a vocabulary of its own"),
        ({"type": "custom.Head"}, {"custom.py": ""}, "the repository's own code"),
        ({"path": "head"}, {"head/config.json": "{}"}, "not named as"),
        ({"path": 1}, {}, "not a list of modules"),
    ],
)
def test_a_module_that_cannot_follow_is_refused(tmp_path, module, files, message):
    source = folder_of(tmp_path, 6)
    for name, text in (files | {"modules.json": json.dumps([module])}).items():
        with_files(source, [name], text)
    with pytest.raises(VocabsmithError, match=message):
        write(source, SIX, only(SIX, "<unk> e d"))


def test_the_card_has_every_licence_the_notice_and_the_tags(tmp_path):
    source = folder_of(tmp_path, 6)
    save_tokenizer(SIX, source)
    with_files(source, ["NOTICE"], "Made from another model.")
    stated = "license: [mit, other]\nlicense_name: house\ntags: [chemistry, onnx]"
    with_files(source, ["README.md"], f"---\n{stated}\n---\nSECRET")
    target, facts = write(source, SIX, SIX)
    template = StepItem(special={"chat_template": "SECRET/chat.jinja"})
    write_card(target / "README.md", "it", "it", [template.settings], {"weights": facts})
    card = ModelCard.load(target / "README.md")
    assert (card.data.license, card.data.tags) == (["mit", "other"], ["chemistry", "vocabsmith"])
    assert "licences, `mit` and `house`, apply" in card.text and "in `NOTICE`." in card.text
    assert "SECRET" not in card.content


def test_new_tokens_get_rows_of_their_own_in_half_precision_too(tmp_path):
    base = replace(
        word_tokenizer("<unk> < > _ a 0 1 2"), model={"type": "BPE", "unk_token": "<unk>"}
    )
    markers = [f"<a_{''.join(digits)}>" for digits in product("012", repeat=3)]
    words = ["{", "}", "a{", "01", "10", "0011", "aa"]
    added = (*base.added, *(AddedToken(marker, special=False) for marker in markers))
    result = replace(base, tokens=(*base.tokens, *markers, *words), added=added)
    old = np.random.default_rng(0).normal(size=(8, 64)).astype("f2")
    source = folder_of(tmp_path, 8, {EMBEDDINGS: old})
    target, _ = write(source, base, result)
    rows = load_file(target / "model.safetensors")[EMBEDDINGS]
    gaps = np.linalg.norm(rows[:, None] - rows[None], axis=2)[np.triu_indices(len(rows), 1)]
    assert gaps.min() > 0.1 * np.linalg.norm(old, axis=1).mean()
    assert np.linalg.norm(rows[-7:-4] - old[0], axis=1).min() > 0.5 * np.linalg.norm(old[0])
    assert new_rows_check(source, target, base, result, is_tuned=False).passed

    # A row depends on its token, not on its id.
    write(source, base, result.with_tokens(result.tokens[::-1]))
    assert np.array_equal(load_file(target / "model.safetensors")[EMBEDDINGS], rows[::-1])

    write(source, base, result)
    for wrong, problem in (
        (rows[-2], "is another token's"),
        (np.nan, "is not finite"),
        (0, "is all zeros"),
        (2 * rows[-1], "does not start from the mean"),
    ):
        damaged = rows.copy()
        damaged[-1] = wrong
        save_file({EMBEDDINGS: damaged}, target / "model.safetensors")
        assert problem in new_rows_check(source, target, base, result, is_tuned=False).detail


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
        ("generation_config.json", {"suppress_tokens": [1]}, "named 'd' and now names 'e'"),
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


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config.json", {"pad_token_id": 0}, "pad_token_id in config.json is not '<pad2>'"),
        ("generation_config.json", {"eos_token_id": 2}, "Generation does not stop at '<end>'"),
    ],
)
def test_the_role_check_fails_on_a_stale_config(tmp_path, file, changes, message):
    save_tokenizer(small_tokenizer("byte-level"), tmp_path / "base")
    base = load_tokenizer(tmp_path / "base")
    source = folder_of(tmp_path, len(base), None, {"eos_token_id": 2}, eos_token_id=2)
    chat = "{% for message in messages %}{{ message.content }}<end>{% endfor %}"
    draft = vocabsmith.load(source).special(
        add="<end>", roles={"pad": "<pad2>"}, chat_template=chat
    )
    draft.save(tmp_path / "result")
    result = reload_tokenizer(tmp_path / "result")
    target, _ = write(source, base, result)
    assert role_check(source, target, base, result).passed
    edit_json(target / file, **changes)
    check = role_check(source, target, base, result)
    assert check.passed is False and message in check.detail


def test_the_row_check_fails_on_pieces_that_do_not_spell_their_token(tmp_path, monkeypatch):
    base, result = (byte_tokenizer(["hello world"] * 3, merges) for merges in (0, 3))
    source = folder_of(tmp_path, len(base))
    spelt = new_token_pieces(base, result)
    cut_short = {token: pieces[1:] for token, pieces in spelt.items()}
    monkeypatch.setattr("vocabsmith.model.rows.new_token_pieces", lambda *_: cut_short)
    target, _ = write(source, base, result)
    check = new_rows_check(source, target, base, result, is_tuned=False)
    assert check.passed is False and "do not spell it" in check.detail


def test_weights_are_written_without_torch(tmp_path):
    source = folder_of(tmp_path, 6)
    save_tokenizer(SIX, source)
    script = """
import sys
sys.modules["torch"] = None
from pathlib import Path
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.outputs.model.logit_checks import logits_check
from vocabsmith.outputs.model.id_checks import model_id_check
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
