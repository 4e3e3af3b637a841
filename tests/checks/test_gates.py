"""Limits are judged on text that the result has not seen, and on each member of a mix."""

import json
import random
from contextlib import nullcontext
from pathlib import Path

import pytest

import vocabsmith
from helpers.corpus_files import as_jsonl
from helpers.editing import ids_of
from helpers.families import FOREIGN, prose, small_tokenizer
from helpers.jobs import built, jobs_of, last_built, planned, report_part
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.corpus.documents import Documents
from vocabsmith.corpus.shards import Shard
from vocabsmith.corpus.unseen import cut_into_passages, unseen_parts, without_copies
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import reload_tokenizer

WORDS = sorted(
    {word for word in " ".join(prose()[:20]).split() if word.isalpha() and word.isascii()}
)


def documents(count, words=WORDS, sentences=8, seed=0):
    draw = random.Random(seed)
    return [
        " ".join(f"{' '.join(draw.choices(words, k=12))}." for _ in range(sentences))
        for _ in range(count)
    ]


def corpus(name, texts, **settings):
    Path(f"{name}.jsonl").write_bytes(as_jsonl([{"text": text} for text in texts]).encode())
    return {name: {"files": f"{name}.jsonl", **settings}}


def verdict(plan, name, rule="check_tokenizer"):
    return next(check for check in report_part(plan, rule).checks if check.name == name)


def sample_of(plan, job, name):
    """The texts that a job reads under this name."""
    built(plan, job)
    files = (plan.results.root / path for path in job.inputs[name])
    return [text for file in files for text in json.loads(file.read_bytes())]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def wordpiece():
    save_tokenizer(base := small_tokenizer("wordpiece"), Path("base"))
    return base


@pytest.fixture
def tagger():
    """The settings of an entry that cuts a tagger, which was made for `WORDS`."""
    pytest.importorskip("torch")
    base = byte_tokenizer(documents(20), 200, template=True)
    tags = {"id2label": {0: "O", 1: "NAME", 2: "PLACE"}, "initializer_range": 0.1}
    save_model(random_model("BertForTokenClassification", len(base), **tags), base, Path("base"))
    cut = {"steps": [{"subset": {"size": 300}}], "evaluate": {"max_loss": 0.05, "excerpts": 8}}
    return {"base": "base", "corpus": "own", "weights": True, **cut}


@pytest.mark.parametrize("seed", range(5))
def test_passages_are_short_and_add_up_to_their_text(seed):
    parts = random.Random(seed).choices(["word ", "end. ", "\n", "字" * 300, "a"], k=400)
    passages = cut_into_passages(text := "".join(parts))
    assert "".join(passages) == text and all(0 < len(passage) <= 500 for passage in passages)


def test_a_copy_is_found_under_another_heading_and_in_other_documents():
    first, second, fresh = documents(3)
    seen = Documents.of([f"{first}\n{second}"]).texts
    texts = [first, f"A heading\n{second}\n", first[90:], fresh, f"{fresh}\n{first[:200]}"]
    assert without_copies(texts, [seen]) == texts[3:]


def test_a_model_is_not_given_the_heading_that_all_documents_share():
    heading, first, second = f"{'Licensed to all. ' * 29}\n", *documents(2, sentences=20)
    assert unseen_parts([heading + second], [Documents.of([heading + first]).texts]) == [second]


@pytest.mark.parametrize(("count", "sentences"), [(22, 20), (1, 200), (3, 4)])
def test_under_evaluate_a_small_corpus_is_held_out_by_passage(tagger, count, sentences):
    corpora = corpus("own", texts := documents(count, sentences=sentences))
    plan = planned(corpora, cut=tagger)
    shard = Shard(last_built(plan, "hold_out_passages") / "shard")
    training = [text for batch in shard.read("train") for text in batch["text"].to_pylist()]
    unseen = sample_of(plan, *jobs_of(plan, "evaluate_model"), "samples")
    assert unseen and not any(passage in text for passage in unseen for text in training)
    assert sum(map(len, training + unseen)) == sum(map(len, texts)) and len(training) <= count
    assert 0.2 <= sum(map(len, unseen)) / sum(map(len, texts)) < 0.4
    assert verdict(plan, "model_quality", "evaluate_model").passed is False
    assert not jobs_of(planned(corpora, cut={**tagger, "evaluate": False}), "hold_out_passages")


def test_evaluate_leaves_the_split_of_a_corpus_with_enough_documents(tagger):
    corpora = corpus("own", documents(600, sentences=1))
    plans = (planned(corpora, cut={**tagger, "evaluate": switch}) for switch in (True, False))
    first, second = (last_built(plan, "subset") / "tokenizer/tokenizer.json" for plan in plans)
    assert first != second and first.read_bytes() == second.read_bytes()


def test_the_index_measures_no_entry_on_passages_that_it_was_fitted_to(tagger):
    corpora = corpus("own", texts := documents(100))
    plan = planned(corpora, a=tagger, b={**tagger, "evaluate": False})
    (job,) = jobs_of(plan, "measure_tokenizer")
    assert job.title.startswith("Measuring a") and set(sample_of(plan, job, "samples")) < set(texts)


def test_the_lines_of_a_plain_file_are_the_excerpts(tagger):
    Path("own.txt").write_text("\n".join(lines := documents(200, sentences=1)))
    plan = planned({"own": {"files": "own.txt"}}, cut=tagger)
    unseen = sample_of(plan, *jobs_of(plan, "evaluate_model"), "samples")
    assert len(unseen) > 30 and set(unseen) < set(lines)


@pytest.mark.parametrize("holdout", [0, "copy"])
def test_max_loss_does_not_pass_on_training_text(tagger, holdout):
    texts = documents(30)
    corpora = corpus("own", texts, holdout=holdout) | corpus("copy", texts[:9])
    plan = planned(corpora, same={**tagger, "steps": ["reorder"]})
    check = verdict(plan, "model_quality", "evaluate_model")
    assert check.passed is None and check.blocks and "holdout" in check.detail
    assert "loss" not in report_part(plan, "evaluate_model").metrics


@pytest.mark.parametrize(
    ("is_cut", "count", "settings", "passed"),
    [
        (True, 5, {}, None),
        (True, 5, {"max_loss": 0.99}, True),
        (True, 4, {"max_loss": 0.99}, None),
        (True, 3, {"excerpts": 3}, True),
        (False, 3, {}, True),
    ],
)
def test_a_few_excerpts_do_not_show_that_a_cut_is_within_max_loss(
    tagger, is_cut, count, settings, passed
):
    few = [f"{number} {number + 1}" for number in range(count)]
    corpora = corpus("own", documents(30), holdout="few") | corpus("few", few)
    entry = {**tagger, "evaluate": {"max_loss": 0.05, **settings}}
    plan = planned(corpora, cut=entry | ({} if is_cut else {"steps": ["reorder"]}))
    check = verdict(plan, "model_quality", "evaluate_model")
    assert (check.passed, check.blocks) == (passed, not passed), check.detail


@pytest.mark.parametrize(
    ("head", "module", "stops"),
    [
        ("BertForMultipleChoice", "Transformer", True),
        ("BertForMultipleChoice", "Pooling", False),
        ("BertForMaskedLM", "SpladePooling", True),
    ],
)
def test_planning_stops_at_max_loss_on_a_task_that_cannot_be_measured(tagger, head, module, stops):
    edit_json(Path("base/config.json"), architectures=[head])
    listed = [{"path": f"1_{module}", "type": f"sentence_transformers.{module}"}]
    Path("base/modules.json").write_text(json.dumps(listed))
    Path(f"base/1_{module}").mkdir()
    Path(f"base/1_{module}/config.json").write_text("{}")
    corpora, first = corpus("own", documents(3)), {**tagger, "evaluate": True}
    for entries in ({"a": tagger}, {"a": first, "b": {**tagger, "base": "a"}}):
        with pytest.raises(VocabsmithError, match="max_loss") if stops else nullcontext():
            assert jobs_of(planned(corpora, **entries), "evaluate_model")


def test_test_on_is_measured_without_its_copies_of_training_text(tagger):
    texts, fresh = documents(30), documents(4, seed=1)
    corpora = corpus("own", texts, holdout=0) | corpus("other", texts + fresh)
    plan = planned(corpora, same={**tagger, "steps": ["reorder"], "test_on": "other"})
    for rule in ("evaluate_model", "measure_tokenizer"):
        assert sorted(sample_of(plan, jobs_of(plan, rule)[0], "samples")) == sorted(fresh)
    assert verdict(plan, "model_quality", "evaluate_model").passed


def test_text_that_a_base_entry_was_fitted_to_is_not_unseen(tagger):
    first = {**tagger, "evaluate": False}
    plan = planned(corpus("own", documents(10)), a=first, b={**tagger, "base": "a"})
    assert sample_of(plan, *jobs_of(plan, "evaluate_model"), "samples") == []


def test_one_damaged_member_fails_a_mix_whose_average_is_within_max_loss(tagger):
    digits = documents(30, list("0123456789"), 1)
    corpora = corpus("digits", digits) | corpus("words", documents(30, sentences=1))
    corpora["own"] = {"mix": {"digits": 99, "words": 1}}
    figures = report_part(planned(corpora, cut=tagger), "evaluate_model").metrics
    losses = [one["loss"]["value"] for one in (figures, figures["corpora"]["words"])]
    assert losses[0] < losses[1]
    plan = planned(
        corpora, cut={**tagger, "evaluate": {"max_loss": sum(losses) / 2, "excerpts": 8}}
    )
    check = verdict(plan, "model_quality", "evaluate_model")
    assert check.passed is False and check.detail.startswith("On words")


def test_new_unknowns_are_judged_without_the_characters_kept_for_the_held_out_text(wordpiece):
    corpora = corpus("own", documents(20), holdout="held") | corpus("held", [FOREIGN[0]])
    entry = {"base": "base", "corpus": "own", "steps": [{"subset": {"size": 450}}]}
    plan = planned(corpora, cut=entry)
    result = reload_tokenizer(last_built(plan, "subset") / "tokenizer")
    assert result.unknown_id not in ids_of(result, FOREIGN[:1])[0]
    assert verdict(plan, "new_unknowns").passed is False
    # This size would keep those characters anyway.
    entry["steps"] = [{"subset": {"size": len(wordpiece)}}]
    assert verdict(planned(corpora, cut=entry), "new_unknowns").passed


def test_new_unknowns_are_not_judged_on_training_text(wordpiece):
    corpora = corpus("own", texts := documents(5))
    entry = {"base": "base", "corpus": "own", "steps": [{"subset": {"size": 450}}]}
    for limits in ({}, {"max_new_unknown_rate": 0.01}):
        check = verdict(planned(corpora, cut={**entry, "checks": limits}), "new_unknowns")
        assert (check.passed, check.blocks) == (None, bool(limits))
    draft = vocabsmith.load("base").subset(texts, size=450)
    with pytest.raises(VocabsmithError, match="new_unknowns: Not run"):
        draft.save("saved", held_out=texts[:2], checks=limits)


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("new_unknowns", FOREIGN[0], {"max_new_unknown_rate": 0.05}),
        ("known_text", "ᚠᚢᚦ ᚨᚱᚲ", {}),
    ],
)
def test_each_member_of_a_mix_is_held_to_the_limits_on_unknowns(wordpiece, name, text, limit):
    corpora = corpus("large", documents(20), holdout="more") | corpus("more", documents(9, seed=1))
    corpora |= corpus("small", ["the value"], holdout="odd") | corpus("odd", [text])
    corpora["own"] = {"mix": {"large": 9, "small": 1}}
    entry = {"base": "base", "corpus": "own", "steps": [{"subset": {"size": 450}}], "checks": limit}
    check = verdict(planned(corpora, cut=entry), name)
    assert check.passed is False and "small" in check.detail
