"""A tokenizer that is not what its list and settings say fails `request_met`."""

import json
from dataclasses import replace

import pytest

import vocabsmith
from helpers.faulty_drafts import damaged, failure, passed, passed_off
from helpers.jobs import failures, planned, report_part
from vocabsmith.steps.vocab.step import VocabStep

RECORDS = [{"index": i, "id": (i + 1) % 3, "token": token} for i, token in enumerate("abc")]
LISTS = [
    ("list.txt", "b\r\nc\r\n\r\na\r\n", {}),
    ("dict.txt", "b 9\nc 5\na 1\n", {"column": 1}),
    ("list.csv", 'ID,token\n2,a\n0,b\n1,","\n', {}),
    ("list.tsv", 'token\tcount\n"\t2\nb\t0\nc\t1\n', {}),
    ("numbers.csv", "token,id\n0,2\n1,0\n2,1\n", {}),
    ("list.json", '["b", "c", "a"]', {}),
    ("ids.json", '{"a": 2, "b": 0, "c": 1}', {}),
    ("records.json", json.dumps(RECORDS), {}),
]


def backwards(made):
    return made.with_tokens([*made.tokens[2::-1], *made.tokens[3:]])


@pytest.mark.parametrize(("name", "content", "settings"), LISTS, ids=[row[0] for row in LISTS])
def test_other_ids_than_the_files_fail(name, content, settings, tmp_path):
    (tmp_path / name).write_text(content)
    draft = vocabsmith.vocab(tmp_path / name, **settings)
    assert "request_met" in passed(draft, tmp_path)
    assert "request_met: file was not met" in failure(damaged(draft, backwards), tmp_path)


@pytest.mark.parametrize(
    ("setting", "value"),
    [("unknown", "<?>"), ("special_tokens", "<x>"), ("roles", {"pad": "<p>"}), ("template", "bos")],
)
def test_a_setting_that_was_ignored_fails(setting, value, tmp_path):
    (file := tmp_path / "list.txt").write_text("a\nb\n")
    draft = passed_off(vocabsmith.vocab(file), {"file": str(file), setting: value})
    assert f"request_met: {setting} was not met" in failure(draft, tmp_path)


def test_the_workflow_fails_ids_in_the_files_order_where_it_states_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.json").write_text('{"a": 2, "b": 0, "c": 1}')
    apply = VocabStep.apply

    def in_the_files_order(*arguments):
        made = (outcome := apply(*arguments)).tokenizer
        return replace(outcome, tokenizer=made.with_tokens([*"abc", *made.tokens[3:]]))

    monkeypatch.setattr(VocabStep, "apply", in_the_files_order)
    plan = planned({}, listed={"steps": [{"vocab": {"file": "list.json"}}]})
    assert failures(report_part(plan, "check_tokenizer"))[0].startswith("request_met: file")
