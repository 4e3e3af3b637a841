"""Each kind of model's own figure, held to what transformers gives on the saved folders."""

import json
import re
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from helpers.families import prose
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.corpus.sample import Samples
from vocabsmith.outputs.evaluation.checks import quality_check
from vocabsmith.outputs.evaluation.evaluate import evaluate
from vocabsmith.outputs.evaluation.intervals import Estimate
from vocabsmith.outputs.evaluation.settings import Evaluate
from vocabsmith.outputs.evaluation.tasks import task_in
from vocabsmith.outputs.evaluation.tasks.classification import Tagging
from vocabsmith.outputs.model.weights import write_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WORDS = [word for word in " ".join(prose()[:8]).split() if word.isascii() and word.isalpha()]
TEXTS = list(dict.fromkeys(" ".join(WORDS[at : at + 6]) for at in range(0, 360, 6)))
PLAIN = byte_tokenizer(TEXTS, 150, template=True)
BASE = replace(PLAIN, config={**PLAIN.config, "mask_token": "<pad>", "pad_token": "<pad>"})
CUT, REORDERED = BASE.with_tokens(BASE.tokens[:300]), BASE.with_tokens(reversed(BASE.tokens))
TAGS = {"id2label": {0: "O", 1: "B-NAME", 2: "I-NAME"}, "initializer_range": 0.1}


def evaluated(folder, architecture, result, samples=None, **settings):
    model = random_model(architecture, len(BASE), **{"initializer_range": 1.0} | settings)
    source = save_model(model, BASE, folder / "base")
    write_model(source, BASE, result, folder / "edited", "tiny")
    samples = samples or Samples({"own": ["own"]}, {"own": TEXTS}, "own")
    facts = evaluate(source, folder / "edited", BASE, result, Evaluate(), samples)
    return json.loads(json.dumps(facts, allow_nan=False))


def few(count):
    return Samples({"own": ["own"]}, {"own": TEXTS[:count]}, "own")


def loaded(folder, loader):
    for side in ("base", "edited"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder / side)
        yield tokenizer, getattr(transformers, loader).from_pretrained(folder / side)


def outputs(folder, loader):
    """For the base and the result: each text's encoding, and the model's first output."""
    for tokenizer, model in loaded(folder, loader):
        encodings = [tokenizer(text, return_tensors="pt") for text in TEXTS]
        yield [(one, model(one["input_ids"])[0][0].detach()) for one in encodings]


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("BertForSequenceClassification", {"num_labels": 5}),
        ("LlamaForSequenceClassification", {}),
        ("BartForSequenceClassification", {"num_labels": 9}),
        ("BertForSequenceClassification", {"problem_type": "multi_label_classification"}),
    ],
)
def test_a_classifier_is_held_to_its_answers(tmp_path, architecture, settings):
    facts = evaluated(tmp_path, architecture, CUT, **settings)
    before, after = (
        [(x > 0).tolist() if "problem_type" in settings else x.argmax() for _, x in side]
        for side in outputs(tmp_path, "AutoModelForSequenceClassification")
    )
    flipped = [text for text, old, new in zip(TEXTS, before, after, strict=True) if old != new]
    answers, share = facts["answers"], len(flipped) / len(TEXTS)
    assert flipped and answers["unchanged"] == pytest.approx(1 - share)
    assert answers["interval"][0] < answers["unchanged"] <= answers["interval"][1]
    assert answers["flipped"][0]["text"] == min(flipped, key=len)
    assert quality_check({"own": facts}, share + 0.001).passed
    failed = quality_check({"own": facts}, share - 0.001)
    assert failed.passed is False and failed.example in flipped and "similarity" in facts


def test_a_tagger_is_held_to_the_words_that_either_model_tags(tmp_path):
    answers = evaluated(tmp_path, "BertForTokenClassification", CUT, **TAGS)["answers"]
    before, after = (
        [
            int(logits[encoding.char_to_token(word.start())].argmax())
            for text, (encoding, logits) in zip(TEXTS, side, strict=True)
            for word in re.finditer(r"\w+", text)
        ]
        for side in outputs(tmp_path, "AutoModelForTokenClassification")
    )
    pairs = list(zip(before, after, strict=True))
    tagged, changed = sum(map(any, pairs)), sum(old != new for old, new in pairs)
    assert 0 < changed < tagged == answers["count"] < len(pairs)
    assert answers["unchanged"] == pytest.approx(1 - changed / tagged)
    assert answers["all_words"]["unchanged"] == pytest.approx(1 - changed / len(pairs))


def test_an_embedder_is_told_how_many_neighbours_stay(tmp_path):
    facts, nearest = evaluated(tmp_path, "BertModel", CUT), []
    for side in outputs(tmp_path, "AutoModel"):
        vectors = torch.nn.functional.normalize(torch.stack([x.mean(0) for _, x in side]))
        nearest.append((vectors @ vectors.T).topk(11).indices[:, 1:].tolist())
    kept = np.mean([len({*old} & {*new}) / 10 for old, new in zip(*nearest, strict=True)])
    assert facts["neighbours"]["kept"] == pytest.approx(kept) and kept < 0.9
    assert facts["loss"]["value"] == pytest.approx(1 - kept)


def paired(tokenizer, model, first, second):
    encoding = tokenizer(first, second, return_tensors="pt", return_token_type_ids=True)
    return encoding, model(**encoding)


def test_a_reranker_is_held_to_the_order_of_its_passages(tmp_path):
    facts = evaluated(tmp_path, "BertForSequenceClassification", CUT, few(12), num_labels=1)
    questions, orders = task_in(tmp_path / "base").questions(TEXTS[:12]), []
    for side in loaded(tmp_path, "AutoModelForSequenceClassification"):
        scores = [[paired(*side, q[0], text)[1].logits.item() for text in q[1:]] for q in questions]
        orders.append([a > b for row in scores for a, b in combinations(row, 2)])
    assert facts["task"] == "ranking" and facts["answers"]["count"] == 12 * 15
    assert facts["loss"]["value"] == pytest.approx(np.mean(np.not_equal(*orders)))
    assert quality_check({"own": facts}, 0.05).passed is False


def test_a_reader_is_held_to_its_answer_spans(tmp_path):
    facts, sides = evaluated(tmp_path, "BertForQuestionAnswering", CUT, few(20)), []
    for side in loaded(tmp_path, "AutoModelForQuestionAnswering"):
        sides.append([])
        for question, text in task_in(tmp_path / "base").questions(TEXTS[:20]):
            encoding, output = paired(*side, question, text)
            places = [at for at, part in enumerate(encoding.sequence_ids()) if part == 1]
            _, first, last = max(
                (output.start_logits[0, a] + output.end_logits[0, b], a, b)
                for a in places
                for b in places
                if 0 <= b - a < 30
            )
            start, end = encoding.token_to_chars(first).start, encoding.token_to_chars(last).end
            words = re.finditer(r"\w+", text)
            sides[-1].append(
                [word[0] for word in words if word.start() < end and start < word.end()]
            )
    share = np.mean([old != new for old, new in zip(*sides, strict=True)])
    assert facts["loss"]["value"] == pytest.approx(share) and share > 0.2
    assert "of the answer spans changed" in quality_check({"own": facts}, 0.05).detail


def test_a_masked_model_is_held_to_the_words_that_it_fills_in(tmp_path):
    # Each text has one word to mask, and no other whose tokens could differ.
    texts = {"own": [f"{word}{'.' * at}" for at, word in enumerate(WORDS[:20])]}
    samples = Samples({"own": ["own"]}, texts, "own")
    facts, sides = evaluated(tmp_path, "BertForMaskedLM", CUT, samples), []
    for tokenizer, model in loaded(tmp_path, "AutoModelForMaskedLM"):
        rows = [tokenizer(f"<pad>{'.' * at}", return_tensors="pt")["input_ids"] for at in range(20)]
        sides.append([tokenizer.decode(model(row).logits[0, 1].argmax()).strip() for row in rows])
    assert facts["answers"]["count"] == 20
    assert 0 < facts["loss"]["value"] == pytest.approx(np.mean(np.not_equal(*sides)))


def test_an_encoder_decoder_is_held_to_what_it_writes_after_its_worst_prefix(tmp_path):
    uses = {"one": {"prefix": "say: "}, "other": {"prefix": "the sum of it: "}}
    settings = {
        "task_specific_params": uses,
        "decoder_start_token_id": 1,
        "initializer_factor": 9.0,
    }
    facts = evaluated(tmp_path, "T5ForConditionalGeneration", CUT, few(4), **settings)
    answers, written = facts["answers"], []
    assert facts["loss"]["value"] == pytest.approx(max(answers["changed_by_prefix"].values()))
    assert set(answers["changed_by_prefix"]) == {"say: ", "the sum of it: "}
    example = answers["flipped"][0]
    for tokenizer, model in loaded(tmp_path, "AutoModelForSeq2SeqLM"):
        ids = tokenizer(example["text"], return_tensors="pt")["input_ids"]
        output = model.generate(ids, max_new_tokens=48)[0]
        written.append(tokenizer.decode(output, skip_special_tokens=True).strip())
    assert written == [example["base"], example["result"]]
    assert SequenceMatcher(None, *written).ratio() < 1
    assert quality_check({"own": facts}, 0.05).passed is False


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        *((f"Bert{head}", {}) for head in ("Model", "ForMaskedLM", "ForPreTraining")),
        *((f"BertFor{head}", {}) for head in ("SequenceClassification", "QuestionAnswering")),
        ("BertForTokenClassification", TAGS),
        ("BertForSequenceClassification", {"num_labels": 1}),
        ("BertForSequenceClassification", {"id2label": {0: "neutral", 1: "entailment"}}),
        ("BartForConditionalGeneration", {}),
    ],
)
def test_a_reorder_loses_nothing(tmp_path, architecture, settings):
    facts = evaluated(tmp_path, architecture, REORDERED, few(6), **settings)
    assert facts["loss"]["value"] == facts["loss"]["low"] == 0
    assert quality_check({"own": facts}, 1e-9).passed


@pytest.mark.parametrize(
    ("architecture", "modules", "task"),
    [
        ("MPNetForMaskedLM", ["Transformer", "Pooling", "Normalize"], "embedding"),
        ("Qwen3ForCausalLM", ["Transformer", "Pooling"], "embedding"),
        ("BertForSequenceClassification", ["Transformer"], "classification"),
        ("Qwen3ForCausalLM", ["Transformer", "LogitScore"], "unknown"),
        ("BertForMaskedLM", ["MLMTransformer", "SpladePooling"], "unknown"),
        ("BertForMultipleChoice", [], "unknown"),
        ("GPT2DoubleHeadsModel", [], "unknown"),
    ],
)
def test_the_task_is_the_one_that_users_load_the_model_for(tmp_path, architecture, modules, task):
    edit_json(tmp_path / "config.json", architectures=[architecture])
    listed = [{"type": f"sentence_transformers.models.{name}"} for name in modules]
    (tmp_path / "modules.json").write_text(json.dumps(listed))
    assert task_in(tmp_path).name == task


def test_a_task_that_cannot_be_measured_passes_no_limit(tmp_path):
    facts = evaluated(tmp_path, "BertForMultipleChoice", REORDERED, few(6))
    check = quality_check({"own": facts}, 0.5)
    assert not {"similarity", "loss"} & facts.keys()
    assert check.passed is None and check.blocks and "BertForMultipleChoice" in check.detail


def test_a_tagger_that_tags_no_word_passes_no_limit():
    untagged = [SimpleNamespace(vector=np.ones(1), answer=["O"])] * 9
    facts = Tagging(None).compare([("word",)] * 9, untagged, untagged) | {"excerpts": 9}
    assert quality_check({"own": facts}, 0.5).blocks


def test_each_corpus_and_each_member_of_a_mix_is_measured_apart(tmp_path):
    texts = {"digits": ["1 2", "3 4"], "words": TEXTS[:9], "other": TEXTS[9:20]}
    samples = Samples({"mix": ["digits", "words"], "other": ["other"]}, texts, "mix")
    facts = evaluated(tmp_path, "GPT2LMHeadModel", CUT, samples)
    losses = {name: one["loss"]["value"] for name, one in facts["corpora"].items()}
    assert list(losses) == ["other", "digits", "words"] and facts["excerpts"] == 11
    assert losses["digits"] < facts["loss"]["value"] < losses["words"]
    limited = {"digits": facts["corpora"]["digits"], "other": facts["corpora"]["other"]}
    assert quality_check(limited, losses["other"] / 2).detail.startswith("On other")


def test_intervals_hold_the_true_share_about_nineteen_times_in_twenty():
    generator = np.random.default_rng(0)
    found = [Estimate.of_ratio(generator.random(200) < 0.25) for _ in range(60)]
    assert sum(one.low <= 0.25 <= one.high for one in found) >= 52
    assert np.mean([one.high - one.low for one in found]) == pytest.approx(0.12, abs=0.005)


def test_few_excerpts_with_no_change_prove_little():
    assert Estimate.of_share([0] * 3).interval == pytest.approx([0, 0.7076], abs=1e-4)
    assert Estimate.of_share([1] * 400).interval == pytest.approx([0.9908, 1], abs=1e-4)


@pytest.mark.parametrize("untagged", ["O", "LABEL_0"])
def test_a_tagger_that_finds_no_name_any_more_has_lost_them_all(untagged):
    before, after = (
        [SimpleNamespace(vector=np.ones(1), answer=[first, *[untagged] * 24])] * 9
        for first in ("NAME", untagged)
    )
    assert Tagging(None).compare([("word " * 25,)] * 9, before, after)["loss"]["value"] == 1


def test_pairing_takes_out_how_hard_each_excerpt_is():
    bits = np.random.default_rng(0).uniform(10, 1000, 30)
    assert Estimate.of_ratio(bits * 0.07, bits).interval == pytest.approx([0.07, 0.07])
