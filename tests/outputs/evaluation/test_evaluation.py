import gc
import json
import math
import weakref
from dataclasses import replace

import pytest

from helpers.tiny_models import byte_tokenizer, random_model, save_model
from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import Samples
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.scoring import bits_of, excerpts_of
from vocabsmith.outputs.evaluation.checks import quality_check
from vocabsmith.outputs.evaluation.evaluate import evaluate
from vocabsmith.outputs.evaluation.settings import Evaluate
from vocabsmith.outputs.model.logit_checks import logits_check
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.report.summary import Report
from vocabsmith.tokenizer.encoder import Encoder

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
AutoModelForCausalLM = transformers.AutoModelForCausalLM

TEXTS = ["the cat sat on the mat", "a café in München"]
TEMPLATE = "{% for message in messages %}<s>{{ message.content }}</s>{% endfor %}<s>"
PLAIN = byte_tokenizer(TEXTS, 20)
BASE = replace(PLAIN, config={**PLAIN.config, "chat_template": TEMPLATE})


def evaluated(folder, architecture, result, texts=TEXTS, **settings):
    source = save_model(random_model(architecture, len(BASE), **settings), BASE, folder / "base")
    write_model(source, BASE, result, folder / "edited", "tiny")
    samples = Samples({"own": ["own"]}, {"own": texts}, "own")
    facts = evaluate(source, folder / "edited", BASE, result, Evaluate(), samples)
    return json.loads(json.dumps(facts, allow_nan=False))


def test_bits_per_byte_is_the_models_own_loss_over_utf8_bytes():
    model = random_model("GPT2LMHeadModel", len(BASE))
    ids = torch.tensor([[0, *Encoder.of(BASE).encode(TEXTS)[1]]])
    bits = model(ids, labels=ids).loss.item() * (ids.shape[1] - 1) / math.log(2)
    assert bits_of(model, BASE, TEXTS[1:]) == pytest.approx([bits])


def test_every_token_of_a_text_longer_than_the_context_counts():
    model = random_model("GPT2LMHeadModel", len(BASE), max_position_embeddings=8)
    model.lm_head.weight.data.zero_()
    assert bits_of(model, BASE, ["z" * 100]) == pytest.approx([100 * math.log2(len(BASE))])


def test_excerpts_are_bounded_and_spread():
    assert excerpts_of([str(n) for n in range(100)], 4) == ["0", "25", "50", "75"]
    assert excerpts_of(["a" * 500 + "b" * 600, " "], 9) == ["a" * 500, "b" * 500, "b" * 100]


def test_a_reorder_costs_nothing_and_generates_the_same(tmp_path):
    facts = evaluated(tmp_path, "LlamaForCausalLM", BASE.with_tokens(reversed(BASE.tokens)))
    assert (facts["kind"], facts["excerpts"], facts["bytes"]) == ("causal", 2, 41)
    for name in ("bits_per_byte", "english_bits_per_byte"):
        assert facts[name]["result"] == pytest.approx(facts[name]["base"])
    assert [entry["chat"] for entry in facts["generations"]] == [False, False, True]
    assert all(entry["base"] == entry["result"] != "" for entry in facts["generations"])
    assert quality_check({"own": facts}, 0.001).passed


def test_a_limit_fails_an_edit_that_costs_more(tmp_path):
    facts = evaluated(tmp_path, "GPT2LMHeadModel", BASE.with_tokens(BASE.tokens[:-20]))
    check = quality_check({"own": facts}, 0.001)
    assert check.passed is False
    assert "beyond max_loss: 0.001" in check.detail


def test_a_result_that_loses_text_gets_no_flattering_score(tmp_path):
    result = BASE.with_tokens(token for token in BASE.tokens if "Ã" not in token)
    facts = evaluated(tmp_path, "GPT2LMHeadModel", result)
    assert "bits_per_byte" not in facts
    assert quality_check({"own": facts}, 9).passed is False


def test_a_limit_does_not_pass_on_no_text(tmp_path):
    facts = evaluated(tmp_path, "GPT2LMHeadModel", BASE, texts=[" "])
    check = quality_check({"own": facts}, 0.1)
    assert check.passed is None and not Report.of("t", [([], ReportPart([check]))]).passed


def test_the_base_is_freed_before_the_result_is_loaded(tmp_path, monkeypatch):
    load, models, alive = AutoModelForCausalLM.from_pretrained, weakref.WeakSet(), []

    def watched(*arguments, **options):
        alive.append(len(models))
        model, report = load(*arguments, **options)
        models.add(model)
        # Only the collector frees a cycle, and a job has all but turned that off.
        vars(model)["cycle"] = model
        return model, report

    monkeypatch.setattr(AutoModelForCausalLM, "from_pretrained", watched)
    gc.disable()
    try:
        evaluated(tmp_path, "GPT2LMHeadModel", BASE)
        assert logits_check(tmp_path / "base", tmp_path / "edited", BASE, BASE, TEXTS).passed
    finally:
        gc.enable()
    assert alive == [0, 0, 0, 0]


@pytest.mark.parametrize("method", ["to", "forward"])
def test_a_gpu_that_is_too_small_is_named_with_the_way_to_the_cpu(tmp_path, monkeypatch, method):
    def run_short(*arguments, **options):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    source = save_model(random_model("GPT2LMHeadModel", len(BASE)), BASE, tmp_path)
    monkeypatch.setattr(transformers.GPT2LMHeadModel, method, run_short)
    samples = Samples({"own": ["own"]}, {"own": TEXTS}, "own")
    with pytest.raises(VocabsmithError, match=r"too little free memory.*CUDA_VISIBLE_DEVICES"):
        evaluate(source, source, BASE, BASE, Evaluate(), samples)
    with pytest.raises(VocabsmithError, match=r"too little free memory.*CUDA_VISIBLE_DEVICES"):
        logits_check(source, source, BASE, BASE, TEXTS)
