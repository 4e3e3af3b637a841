import subprocess
import sys

import pytest

from helpers.tiny_models import word_tokenizer
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.config_ids import fixed_tokens, needed_tokens, refuse_unsupported
from vocabsmith.model.files import model_file_names

BASE = word_tokenizer("<unk> <pad> a b c")
DUPLICATES = ["pytorch_model.bin", "onnx/model.onnx", "consolidated.safetensors"]


@pytest.mark.parametrize(
    "wanted",
    [
        ["config.json", "generation_config.json", "README.md", "model.safetensors", "LICENSE"],
        ["config.json", "model.safetensors.index.json", "model-00001-of-00001.safetensors"],
        [
            *("config.json", "model.safetensors", "1_Pooling/config.json"),
            *("2_Dense/model.safetensors", "modules.json", "sentence_bert_config.json"),
        ],
    ],
)
def test_one_copy_of_the_model_is_chosen(wanted):
    twins = [
        name.replace("model.safetensors", "pytorch_model.bin") for name in wanted if "/" in name
    ]
    available = sorted({*wanted, *twins, *DUPLICATES, "model.fp16.safetensors"})
    assert model_file_names(available, "it") == wanted


@pytest.mark.parametrize(
    ("available", "message"),
    [
        (["config.json", "pytorch_model.bin"], "only pickled weights"),
        (["tokenizer.json"], "has no weights"),
        (["model.safetensors"], "no config.json"),
        (["adapter_config.json", "adapter_model.safetensors"], "only an adapter"),
    ],
)
def test_unusable_weights_are_refused(available, message):
    with pytest.raises(VocabsmithError, match=message):
        model_file_names(available, "it")


def test_only_models_that_count_positions_from_the_pad_id_fix_it():
    assert fixed_tokens({"model_type": "xlm-roberta"}, BASE) == {"<pad>": 1}
    assert fixed_tokens({"text_config": {"model_type": "roberta", "pad_token_id": 2}}, BASE) == {
        "a": 2
    }
    assert fixed_tokens({"model_type": "bert", "pad_token_id": 1}, BASE) == {}
    assert fixed_tokens({}, BASE) == {}


def test_tokens_that_are_only_suppressed_are_not_needed():
    model = {"eos_token_id": 2, "pad_token_id": -1, "bos_token_id": 99, "num_labels": 1}
    generation = {"eos_token_id": [2, 3], "suppress_tokens": [4], "bad_words_ids": [[4]]}
    assert needed_tokens([model, generation], BASE, {}) == {"a", "b"}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "canine"}, "a canine model hashes"),
        (
            {"model_type": "bert", "auto_map": {"AutoModel": "code.OwnBert"}},
            r"own code \(OwnBert\)",
        ),
        ({"model_type": "llama", "quantization_config": {"lm_head": True}}, "quantised"),
        ({"model_type": "marian", "vocab_size": 9, "decoder_vocab_size": 7}, "7 and 9"),
        ({}, "no model_type"),
    ],
)
def test_models_that_cannot_follow_are_refused_by_name(config, message):
    with pytest.raises(VocabsmithError, match=message):
        refuse_unsupported(config, "it")


def test_planning_imports_nothing_heavy_and_accepts_code_that_transformers_has():
    script = """
import sys
import vocabsmith.outputs.convert.dataset_files, vocabsmith.model.files
from vocabsmith.model.config_ids import refuse_unsupported
refuse_unsupported({"model_type": "phi3", "auto_map": {"AutoModel": "own.Phi3Model"}}, "it")
print(sorted({"numpy", "pyarrow", "tokenizers", "torch", "transformers"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
