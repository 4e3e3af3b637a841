"""Published models, one edit each."""

import shutil

import pytest

from helpers.editing import subsetted
from helpers.families import prose
from helpers.real_tokenizers import real_folder, real_tokenizer
from vocabsmith.corpus.sample import Samples
from vocabsmith.jsonfiles import read_json
from vocabsmith.model.config_ids import fixed_tokens
from vocabsmith.model.loading import load_model
from vocabsmith.outputs.evaluation.checks import quality_check
from vocabsmith.outputs.evaluation.evaluate import evaluate
from vocabsmith.outputs.evaluation.settings import Evaluate
from vocabsmith.outputs.model.id_checks import model_id_check
from vocabsmith.outputs.model.logit_checks import logits_check
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.steps.constraints import arrange
from vocabsmith.tokenizer.chat import render_chat
from vocabsmith.tokenizer.encoder import Encoder

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TEXT = "The old house stood at the end of the road."


@pytest.fixture
def edited(tmp_path):
    """Reverses a model's tokens, keeping the first `size` and the special ones."""

    def edit(name, size):
        source, base = real_folder(name, weights=True), real_tokenizer(name)
        kept = [t for i, t in enumerate(base.tokens) if i < size or t in base.special_tokens]
        fixed = fixed_tokens(read_json(source / "config.json"), base)
        result = base.with_tokens(arrange(kept[::-1], fixed))
        facts = write_model(source, base, result, tmp_path, name)
        pair = (source, tmp_path, base, result)
        check = model_id_check(*pair)
        assert check.passed, check.detail
        tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
        assert tokenizer(TEXT).input_ids == Encoder.of(result).encode([TEXT], template=True)[0]
        return pair, facts

    yield edit
    shutil.rmtree(tmp_path)


def greedy(folder, tokenizer, prompt):
    encoder = Encoder.of(tokenizer)
    ids = torch.tensor(encoder.encode([prompt], template=True))
    return encoder.decode(load_model(folder).generate(ids, max_new_tokens=16).tolist())[0]


@pytest.mark.parametrize(
    ("name", "auto_class"),
    [
        ("distilgpt2", "AutoModelForCausalLM"),
        ("bert", "AutoModelForMaskedLM"),
        ("roberta", "AutoModelForMaskedLM"),
    ],
)
def test_a_reordered_subset_gives_the_same_logits(edited, name, auto_class):
    pair, facts = edited(name, 8000)
    check = logits_check(*pair, [TEXT])
    assert check.passed, check.detail
    assert facts["auto_class"] == auto_class
    if name == "distilgpt2":
        assert facts["parameters"] == {"base": 81_912_576, "result": 81_912_576 - 42_256 * 768}


def test_t5_with_its_spare_rows_translates_alike_after_a_reorder(edited):
    (source, target, base, result), _ = edited("t5", 10**6)
    assert read_json(target / "config.json")["vocab_size"] == 32_128
    assert logits_check(source, target, base, result, [TEXT]).passed
    prompt = "translate English to German: Good morning."
    assert greedy(target, result, prompt) == greedy(source, base, prompt)


def test_smollm2_at_8000_tokens_still_stops_at_the_end_of_its_turn(edited):
    (source, target, base, result), _ = edited("smollm2", 8000)
    assert logits_check(source, target, base, result, []).passed
    question = [{"role": "user", "content": "What is the capital of France?"}]
    prompt = render_chat(base.config, question, prompt=True)
    answer = greedy(target, result, prompt).removeprefix(prompt)
    assert answer == "The capital of France is Paris.<|im_end|>"


def test_a_sentence_transformer_keeps_its_modules_and_its_embeddings(edited):
    pair, _ = edited("minilm", 8000)
    for name in ("modules.json", "1_Pooling/config.json", "sentence_bert_config.json"):
        assert (pair[1] / name).read_bytes() == (pair[0] / name).read_bytes()
    assert logits_check(*pair, [TEXT]).passed
    texts = {"own": [TEXT, "Tortoises hibernate in the vineyard."]}
    facts = evaluate(*pair, Evaluate(), Samples({"own": ["own"]}, texts, "own"))
    assert facts["kind"] == "encoder"
    assert facts["similarity"]["min"] < 0.9
    assert 2 * facts["similarity"]["mean"] - facts["similarity"]["min"] == pytest.approx(1)


def test_t5_cut_to_8000_on_a_little_english_fails_on_what_it_writes(tmp_path):
    source, base = real_folder("t5", weights=True), real_tokenizer("t5")
    result = subsetted(base, prose()[:25], size=8000).tokenizer
    write_model(source, base, result, tmp_path, "t5")
    samples = Samples({"own": ["own"]}, {"own": ["I would like a cup of coffee", TEXT]}, "own")
    facts = evaluate(source, tmp_path, base, result, Evaluate(), samples)
    assert facts["task"] == "generation" and facts["loss"]["value"] > 0.2
    assert quality_check({"own": facts}, 0.05).passed is False
