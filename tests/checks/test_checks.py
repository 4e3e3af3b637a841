"""Each check passes on a good edit, and fails on a tokenizer broken in the way that it watches."""

import json
from dataclasses import replace

import pytest

from helpers.damage import edited
from helpers.editing import assessed, bpe, reordered, subsetted
from helpers.families import FOREIGN, prose, small_tokenizer
from helpers.faulty_drafts import damaged, draft_of, failure, without
from helpers.tiny_models import edit_json
from vocabsmith.checks import file_checks
from vocabsmith.checks.check import Check
from vocabsmith.checks.metrics import renyi_efficiency
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.counting.word_files import merge_words
from vocabsmith.steps.reorder.settings import Reorder
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.steps.train.settings import Train

TEMPLATE = "{% for m in messages %}{{ m.role }} returns the value: {{ m.content }}{% endfor %}"
SUBSET = {"size": 500, "keep": ["of the function"]}
REPLACE = {"size": 50, "dropped": "replace", "replacement": "the"}


@pytest.fixture
def verdicts(tmp_path):
    def verdicts(family, settings, damage=None, damage_files=None):
        base = small_tokenizer(family)
        base = replace(base, config={**base.config, "chat_template": TEMPLATE})
        edit = (
            subsetted(base, prose()[:20], **settings) if settings else reordered(base, prose()[:20])
        )
        result = damage(edit.tokenizer) if damage else edit.tokenizer
        step = Subset(**settings) if settings else Reorder()
        assessment = assessed(tmp_path, base, step, result, held_out=prose()[:8])
        if damage_files:
            damage_files(tmp_path / "result")
        return {check.name: check for check in assessment.checks()}

    return verdicts


def without_merges(tokenizer):
    return replace(tokenizer, merges=tokenizer.merges[:30])


def swapped(tokenizer):
    return tokenizer.with_tokens(tokenizer.tokens[::-1])


def with_a_live_placeholder(tokenizer):
    dropped = tokenizer.tokens[tokenizer.dropped_ids[0]]
    return replace(tokenizer, model={**tokenizer.model, "unk_token": dropped})


def with_other_roles(tokenizer):
    return replace(tokenizer, config={**tokenizer.config, "eos_token": "<pad>"})


def splitting_words(tokenizer):
    model = small_tokenizer("wordpiece").model
    return replace(tokenizer, model={**model, "continuing_subword_prefix": ""})


@pytest.mark.parametrize(
    ("name", "family", "settings", "damage"),
    [
        ("no_faults", "byte-level", SUBSET, lambda v: replace(v, decoder=None)),
        ("stored_ids", "byte-level", {}, with_other_roles),
        ("stored_ids", "byte-level", {}, lambda v: replace(v, post_processor=None)),
        ("round_trip", "byte-level", SUBSET, without("Ã")),
        ("round_trip", "llama2", {"size": 600}, without("<0xF0>")),
        ("new_unknowns", "wordpiece", SUBSET, without("##e", "##s")),
        ("same_tokens", "byte-level", {}, without_merges),
        ("surviving_words", "byte-level", SUBSET, without_merges),
        ("reachable", "byte-level", SUBSET, without_merges),
        ("kept_texts", "byte-level", SUBSET, without("Ġthe")),
        ("kept_texts", "byte-level", {**SUBSET, "segmentation": "shortest"}, without("Ġthe")),
        ("chat_template", "byte-level", SUBSET, without("Ġvalue")),
        ("kept_ids", "byte-level", {**SUBSET, "ids": "keep"}, swapped),
        ("kept_ids", "wordlevel", {"size": 50, "ids": "keep"}, with_a_live_placeholder),
        ("replaced_words", "byte-level", REPLACE, splitting_words),
    ],
)
def test_a_check_can_fail(verdicts, name, family, settings, damage):
    good = verdicts(family, settings)
    assert name in good and all(check.passed and check.samples for check in good.values())
    assert verdicts(family, settings, damage)[name].passed is False


def test_a_failure_comes_with_the_shortest_text(verdicts):
    assert len(verdicts("byte-level", SUBSET, without("Ã"))["round_trip"].example) == 1


def test_a_named_class_that_rebuilds_the_pipeline_is_noticed(verdicts):
    def name_a_class(folder):
        edit_json(folder / "tokenizer_config.json", tokenizer_class="GPT2Tokenizer")

    assert verdicts("llama3", {}, None, name_a_class)["auto_tokenizer_reload"].passed is False


def test_a_config_that_brings_a_token_back_is_noticed(verdicts):
    def name_a_lost_token(folder):
        edit_json(folder / "tokenizer_config.json", additional_special_tokens=["<gone>"])

    assert verdicts("byte-level", {}, None, name_a_lost_token)["stored_ids"].passed is False


def test_a_stale_template_id_is_noticed(verdicts):
    def leave_the_old_id(folder):
        spec = json.loads((folder / "tokenizer.json").read_text())
        spec["post_processor"]["special_tokens"]["</s>"]["ids"] = [2]
        (folder / "tokenizer.json").write_text(json.dumps(spec))

    check = verdicts("byte-level", {}, None, leave_the_old_id)["no_faults"]
    assert check.passed is False and "'</s>' has id 2" in check.detail


def test_wrong_counts_are_noticed(verdicts, monkeypatch):
    monkeypatch.setattr("vocabsmith.counting.scanning.stages.GPT2_PATTERN", r"\p{L}{1,3}")
    assert verdicts("byte-level", {})["reproducible"].passed is False


def test_a_stale_padding_id_is_noticed(verdicts):
    def leave_the_old_id(folder):
        edited(folder, lambda spec, _: spec["padding"].update(pad_id=3))

    assert verdicts("byte-level", {}, None, leave_the_old_id)["no_faults"].passed is False


def test_an_added_token_that_is_miscounted_is_noticed(verdicts, monkeypatch):
    def counting_added_once(tokenizer, words):
        counts = token_frequencies(tokenizer, words)
        counts[[tokenizer.ids[token] for token in tokenizer.added_tokens]] = 1
        return counts

    monkeypatch.setattr(file_checks, "token_frequencies", counting_added_once)
    assert verdicts("byte-level", {})["reproducible"].passed is False


def test_shards_that_do_not_add_up_are_noticed(verdicts, monkeypatch):
    monkeypatch.setattr(file_checks, "merge_words", lambda parts, to: merge_words(parts[1:], to))
    assert verdicts("wordpiece", {})["reproducible"].passed is False


@pytest.mark.parametrize("change", [{}, {"clean_up_tokenization_spaces": False}, {"own": 1}])
def test_a_setting_of_the_base_that_is_lost_or_changed_is_noticed(change, tmp_path):
    base, stated = small_tokenizer("wordpiece"), {"clean_up_tokenization_spaces": True, "own": "a"}
    draft = draft_of(replace(base, config=base.config | stated), tmp_path).reorder(prose()[:20])
    config = base.config | (stated | change if change else {})
    assert "abilities: " in failure(damaged(draft, lambda v: replace(v, config=config)), tmp_path)


def test_a_file_that_changes_when_saved_again_is_noticed(verdicts):
    check = verdicts("byte-level", {}, None, lambda folder: edit_json(folder / "tokenizer.json"))
    assert check["reproducible"].passed is False


def test_a_trained_tokenizer_that_lacks_a_byte_fails(tmp_path):
    lossy = without("ð")(small_tokenizer("byte-level"))
    checks = assessed(tmp_path, None, Train(size=699), lossy).checks()
    assert [check.name for check in checks if check.passed is False] == [
        "byte_alphabet",
        "round_trip",
    ]


def test_nothing_passes_on_no_samples():
    assert Check.success("empty", 0, "All is well.").passed is None


def test_renyi_efficiency():
    assert renyi_efficiency([3, 2, 1, 1]) == pytest.approx(0.8265064834)
    assert renyi_efficiency([5]) is None


def test_figures_and_the_rate_without_held_out_characters(tmp_path):
    base, held_out = small_tokenizer("wordpiece"), [FOREIGN[0], "the value"]
    outcome = subsetted(base, prose()[:20], held_out=held_out, size=450)
    made = assessed(tmp_path, base, Subset(size=450), outcome.tokenizer, outcome.reasons, held_out)
    metrics = made.report("GPT2Tokenizer")[0].metrics
    tokens = sum(map(len, made.result.ids(held_out)))
    assert metrics["result"]["bytes_per_token"] == len("".join(held_out).encode()) / tokens
    assert metrics["result"]["tokens_per_word"] == tokens / 9
    assert metrics["tokens_ratio"] > 1 > metrics["words_split_as_before"] > 0
    assert metrics["new_unknowns"]["rate"] == 0
    assert metrics["new_unknowns"]["rate_with_training_characters_only"] > 0.2
    assert metrics["own_class"]["identical"] is False


def test_characters_that_a_bpe_deletes_count_as_new_unknowns(tmp_path):
    base = bpe("a b c")
    part, _ = assessed(tmp_path, base, Subset(size=2), without("c")(base), None, ["abcc"]).report()
    assert part.metrics["new_unknowns"]["rate"] == 0.5
    assert "new_unknowns" in [check.name for check in part.checks if check.passed is False]
