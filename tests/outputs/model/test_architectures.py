"""Tiny random models, with transformers as the judge."""

import json

import pytest
from safetensors.numpy import load_file, save_file

from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.model.config_ids import fixed_tokens
from vocabsmith.model.loading import load_model
from vocabsmith.outputs.model.id_checks import model_id_check
from vocabsmith.outputs.model.logit_checks import logits_check
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.steps.constraints import arrange
from vocabsmith.tokenizer.spelling import placeholder

torch = pytest.importorskip("torch")

TEXTS = ["the cat sat on the mat", "a café in München"]
BASE = byte_tokenizer(TEXTS, 20, template=True)


def edit(folder, model, **options):
    """Drop five tokens, add one, and move all that the model lets move."""
    source = save_model(model, BASE, folder / "base", **options)
    tokens = ["zq", *reversed(BASE.tokens[:-5])]
    result = BASE.with_tokens(arrange(tokens, fixed_tokens(model.config.to_dict(), BASE)))
    facts = write_model(source, BASE, result, folder / "edited", "tiny")
    return (source, folder / "edited", BASE, result), facts


@pytest.mark.parametrize(
    "architecture",
    [
        "AlbertForMaskedLM",
        "BartForConditionalGeneration",
        "BertForSequenceClassification",
        "DebertaV2ForMaskedLM",
        "DistilBertForMaskedLM",
        "ElectraForMaskedLM",
        "GPTJForCausalLM",
        "GPTNeoXForCausalLM",
        "Gemma3ForCausalLM",
        "M2M100ForConditionalGeneration",
        "MPNetForMaskedLM",
        "MobileBertForMaskedLM",
        "ModernBertForMaskedLM",
        "Qwen2ForCausalLM",
        "T5EncoderModel",
        "XGLMForCausalLM",
    ],
)
def test_surviving_tokens_keep_their_logits(tmp_path, architecture):
    settings = {"embedding_size": 8} if architecture.startswith("MobileBert") else {}
    pair, _ = edit(tmp_path, random_model(architecture, len(BASE) + 2, **settings))
    for check in (model_id_check(*pair), logits_check(*pair, TEXTS)):
        assert check.passed, check.detail


def test_shards_in_bfloat16_with_the_head_in_another_file(tmp_path):
    model = random_model("LlamaForCausalLM", len(BASE)).bfloat16()
    (source, target, _, result), facts = edit(tmp_path, model, max_shard_size="10kB")
    index = json.loads((target / "model.safetensors.index.json").read_text())
    files = index["weight_map"]
    assert files["lm_head.weight"] != files["model.embed_tokens.weight"]
    loaded = load_model(target)
    assert index["metadata"]["total_size"] == 2 * loaded.num_parameters()
    assert facts["parameters"] == {
        "base": model.num_parameters(),
        "result": loaded.num_parameters(),
    }
    pieces = model.lm_head.weight[[BASE.ids["z"], BASE.ids["q"]]]
    assert torch.equal(loaded.lm_head.weight[0], pieces.double().mean(0).bfloat16().float())
    assert logits_check(source, target, BASE, result, TEXTS).passed


@pytest.mark.parametrize("has_generation_config", [True, False])
def test_generation_never_gives_a_dropped_id(tmp_path, has_generation_config):
    source = save_model(random_model("GPT2LMHeadModel", len(BASE)), BASE, tmp_path / "base")
    if not has_generation_config:
        (source / "generation_config.json").unlink()
    result = BASE.with_tokens(t if i < 6 else placeholder(i) for i, t in enumerate(BASE.tokens))
    write_model(source, BASE, result, tmp_path / "edited", "tiny")
    for folder, has_dropped in ((source, True), (tmp_path / "edited", False)):
        ids = load_model(folder).generate(torch.tensor([[0, 4]]), max_new_tokens=10)
        assert (ids.max().item() >= 6) == has_dropped


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("roberta.embeddings.word_embeddings.weight", "embeddings of 1 surviving tokens changed"),
        ("lm_head.bias", "differ from the base's"),
        ("lm_head.dense.bias", "files lack lm_head.dense.bias"),
        ("pad_token_id", "differ from the base's"),
    ],
)
def test_the_logits_check_fails_on_one_wrong_value(tmp_path, name, message):
    pair, _ = edit(tmp_path, random_model("RobertaForMaskedLM", len(BASE)))
    tensors = load_file(pair[1] / "model.safetensors")
    if "lack" in message:
        del tensors[name]
    elif name in tensors:
        tensors[name][100] += 0.01
    else:
        edit_json(pair[1] / "config.json", pad_token_id=7)
    save_file(tensors, pair[1] / "model.safetensors", {"format": "pt"})
    check = logits_check(*pair, TEXTS)
    assert check.passed is False
    assert message in check.detail
