"""Each kind of model's own figure, held to what transformers gives on the saved folders."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

from families import prose
from tiny_models import byte_tokenizer, random_model, save_model
from vocabsmith.checks.quality_check import quality_check
from vocabsmith.config.model import Evaluate
from vocabsmith.corpus.sample import Samples
from vocabsmith.model.evaluation import evaluate
from vocabsmith.model.intervals import Estimate
from vocabsmith.model.tasks import Tagging
from vocabsmith.model.weights import write_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WORDS = [word for word in " ".join(prose()[:8]).split() if word.isascii() and word.isalpha()]
TEXTS = list(dict.fromkeys(" ".join(WORDS[at : at + 6]) for at in range(0, 360, 6)))
BASE = byte_tokenizer(TEXTS, 150, template=True)
CUT, REORDERED = BASE.with_tokens(BASE.tokens[:300]), BASE.with_tokens(reversed(BASE.tokens))
TAGS = {"id2label": {0: "O", 1: "B-NAME", 2: "I-NAME"}, "initializer_range": 0.1}


def evaluated(folder, architecture, result, samples=None, **settings):
    model = random_model(architecture, len(BASE), **{"initializer_range": 1.0} | settings)
    source = save_model(model, BASE, folder / "base")
    write_model(source, BASE, result, folder / "edited", "tiny")
    samples = samples or Samples({"own": ["own"]}, {"own": TEXTS}, "own")
    facts = evaluate(source, folder / "edited", BASE, result, Evaluate(), samples)
    return json.loads(json.dumps(facts, allow_nan=False))


def outputs(folder, loader):
    """For the base and the result: each text's encoding, and the model's first output."""
    for side in ("base", "edited"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder / side)
        model = getattr(transformers, loader).from_pretrained(folder / side)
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
    assert facts["loss"]["value"] == pytest.approx(1 - facts["similarity"]["mean"])


def test_a_single_score_has_no_answer_to_pass_on(tmp_path):
    facts = evaluated(tmp_path, "BertForSequenceClassification", CUT, num_labels=1)
    assert "answers" not in facts and quality_check({"own": facts}, 0.001).passed is False


@pytest.mark.parametrize("head", ["Model", "ForSequenceClassification", "ForTokenClassification"])
def test_a_reorder_loses_nothing(tmp_path, head):
    facts = evaluated(tmp_path, f"Bert{head}", REORDERED)
    assert abs(facts["loss"]["value"]) < 1e-9 and abs(facts["loss"]["low"]) < 1e-9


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
    assert Tagging(None).compare(["word " * 25] * 9, before, after)["loss"]["value"] == 1


def test_pairing_takes_out_how_hard_each_excerpt_is():
    bits = np.random.default_rng(0).uniform(10, 1000, 30)
    assert Estimate.of_ratio(bits * 0.07, bits).interval == pytest.approx([0.07, 0.07])
