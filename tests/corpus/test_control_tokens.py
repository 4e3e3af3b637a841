"""Text that spells a special token stays text, unless the corpus says that it means the token."""

import json
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from datasets import load_from_disk
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.feather import read_table

import vocabsmith
from helpers.chats import CHATML, chat_tokenizer
from helpers.corpus_files import as_jsonl, saved
from helpers.editing import oracle
from helpers.families import prose
from helpers.jobs import failures, last_built, planned, report_part
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_record
from vocabsmith.tokenizer.control_tokens import ControlTokens, DocumentEncoder
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import save_tokenizer

BASE = chat_tokenizer()
TEXTS = [text[:200] for text in prose()[:30]]
QUOTING = "It ends with <|stop|> or </s>, as in <s>this</s>"
START, END, STOP = 1, 2, BASE.ids["<|stop|>"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_tokenizer(BASE, Path("base"))


def as_text(text, base=BASE):
    library = oracle(base)
    library.encode_special_tokens = True
    return library.encode(text, add_special_tokens=False).ids


def plan_for(rows, column="text", entry=None, **corpus):
    if not isinstance(rows, str):
        saved(Path(), "c.jsonl", as_jsonl({column: row} for row in rows))
    corpus = {"files": rows if isinstance(rows, str) else "c.jsonl", "holdout": 0, **corpus}
    return planned(
        {"c": corpus}, t={"base": "base", "corpus": "c", "tokenize": True, **(entry or {})}
    )


def written(plan):
    """The rows of the token files, once every check of the entry has passed."""
    report = json.loads((last_built(plan, "write_report") / "report.json").read_bytes())
    assert report["passed"], [check for check in report["checks"] if check["passed"] is False]
    return load_from_disk(last_built(plan, "write_tokens") / "tokens/dataset")["train"][:][
        "input_ids"
    ]


def counted(plan):
    return read_table(last_built(plan, "write_report") / "frequencies.arrow")["count"].to_numpy()


def test_a_page_that_quotes_a_token_is_text_in_counts_token_files_and_samples():
    plan = plan_for(texts := [*TEXTS, QUOTING])
    assert written(plan) == [[START, *as_text(text), END] for text in texts]
    assert (
        counted(plan).tolist()
        == np.bincount([*chain(*map(as_text, texts))], minlength=len(BASE)).tolist()
    )
    sample = read_record(last_built(plan, "draw_sample") / "sample.json", list[str])
    assert QUOTING in "".join(sample)
    assert BASE.special_ids.isdisjoint(chain(*Encoder.of(BASE).encode(sample)))
    plan = plan_for(texts, control_tokens="tokens")
    assert written(plan)[-1] == oracle(BASE).encode(QUOTING).ids and counted(plan)[STOP] == 1


@pytest.mark.parametrize("family", ["unigram", "wordlevel", "llama2"])
def test_no_model_makes_the_token_of_a_word_that_spells_it(family):
    base = chat_tokenizer(family)
    if family == "wordlevel":
        base = replace(base, pre_tokenizer={"type": "WhitespaceSplit"})
    save_tokenizer(base, Path("other"))
    plan = plan_for(
        [*TEXTS, "the </s> of <s>"], entry={"base": "other", "checks": {"max_unknown_rate": 1}}
    )
    assert {START, END}.isdisjoint(written(plan)[-1][1:-1]) and not counted(plan)[
        [START, END]
    ].any()


def test_only_what_the_template_writes_is_tokens_in_a_chat():
    template = CHATML.replace("m.content", "m.content ~ m.tool_calls | default('') | tojson(true)")
    save_tokenizer(replace(BASE, config=BASE.config | {"chat_template": template}), Path("other"))
    messages = [
        {"role": "user", "content": [{"type": "text", "text": part} for part in ("<|st", "op|>")]},
        {"role": "assistant", "content": "", "tool_calls": [{"name": "<|stop|>"}]},
        {"role": "tool", "content": QUOTING},
    ]
    plain = [[{"role": "user", "content": text}] for text in TEXTS]
    plan = plan_for([*plain[:9], messages, *plain[9:]], "messages", {"base": "other"})
    said = ['user\n<|stop|>""', 'assistant\n[{"name": "<|stop|>"}]', f'tool\n{QUOTING}""']
    turns = ([BASE.ids["<|start|>"], *as_text(text), STOP, *as_text("\n")] for text in said)
    rows = written(plan)
    assert rows[9] == [START, *chain(*turns), END]
    inner = np.bincount([*chain(*(row[1:-1] for row in rows))], minlength=len(BASE))
    assert counted(plan).tolist() == inner.tolist()


def test_a_token_that_a_step_adds_is_text_in_a_chat_too():
    chat = [{"role": "user", "content": "a <|new|>"}]
    plan = plan_for([chat], "messages", {"steps": [{"special": {"add": "<|new|>"}}]})
    assert len(BASE) not in written(plan)[0] and counted(plan)[len(BASE)] == 0


def test_ordinary_ids_that_spell_a_token_stay_ordinary():
    row = [START, *as_text("a <|stop|>"), STOP, *as_text(" b </s>"), END]
    rows = [[START, *as_text(text), END] for text in prose()[:30]] + [row] * 20
    assert written(plan_for(rows, "input_ids")) == rows


@pytest.mark.parametrize(
    ("quoting", "others", "asks"), [(19, 0, False), (20, 380, False), (20, 379, True)]
)
@pytest.mark.parametrize("column", ["text", "messages"])
def test_the_run_asks_if_over_a_twentieth_and_at_least_20_documents_spell_one(
    quoting, others, asks, column
):
    texts = [f"{number} <|stop|>" for number in range(quoting)] + list(map(str, range(others)))
    rows = texts if column == "text" else [[{"role": "user", "content": text}] for text in texts]
    plan = plan_for(rows, column, holdout=0.05)
    runs = [
        lambda: last_built(plan, "draw_sample"),
        lambda: last_built(plan, "write_tokens"),
        lambda: vocabsmith.load("base").reorder(Path("c.jsonl")),
    ]
    for run in runs:
        if asks:
            with pytest.raises(
                VocabsmithError, match=r"such as <\|stop\|>.*`control_tokens: tokens`"
            ):
                run()
        else:
            assert run()
    if asks:
        assert written(plan_for(rows, column, control_tokens="text"))


@pytest.mark.parametrize("document", [None, "line", "paragraph", "file"])
def test_a_line_with_only_the_end_of_text_token_ends_a_document(document):
    stories = [f"Story {number} quotes no token.\n" for number in range(30)]
    saved(Path(), "c.txt", "</s>\n".join(stories) + " </s> \n\n</s>")
    plan = plan_for("c.txt", document=document)
    stories = stories if document in (None, "file") else map(str.strip, stories)
    assert written(plan) == [[START, *as_text(story), END] for story in stories]


@pytest.mark.parametrize("end", ["<eos>", "<|endoftext|>"])
def test_the_end_of_text_token_of_a_new_tokenizer_ends_documents_too(end):
    saved(Path(), "c.txt", f"{end}\n".join(f"{text}\n" for text in TEXTS))
    plan = plan_for("c.txt", entry={"base": None, "steps": [{"train": {"size": 300}}]})
    assert len(written(plan)) == len(TEXTS)
    vocabsmith.train(Path("c.txt"), size=300).save("draft")
    result = last_built(plan, "train") / "tokenizer/tokenizer.json"
    assert Path("draft/tokenizer.json").read_bytes() == result.read_bytes()


@pytest.mark.parametrize(
    "options", [{"split": "none"}, {"algorithm": "unigram"}, {"algorithm": "wordlevel"}]
)
def test_training_does_not_learn_a_second_way_to_a_special_token(options):
    texts = [f"{word} <eos> {word}<eos>" for word in "abcdefghijklmnopqrstuvwxyz"]
    train = {"size": 300, "roles": {"eos": "<eos>"}, **options}
    entry = {"base": None, "steps": [{"train": train}], "checks": {"max_unknown_rate": 1}}
    plan = plan_for(texts, entry=entry, control_tokens="text")
    assert all(row.count(row[-1]) == 1 for row in written(plan))


def test_python_reads_lists_and_files_as_the_workflow_does():
    texts, base = [*TEXTS, *[QUOTING + " <|stop|>" * 999] * 3], vocabsmith.load("base")
    for name, choice in (("text", {}), ("tokens", {"control_tokens": "tokens"})):
        plan = plan_for(texts, entry={"steps": ["reorder"]}, **choice)
        result = (last_built(plan, "reorder") / "tokenizer/tokenizer.json").read_bytes()
        for number, source in enumerate((texts, "c.jsonl")):
            given = vocabsmith.read(source, **choice)
            base.reorder(given).save(f"{name}{number}", held_out=given)
            assert Path(f"{name}{number}/tokenizer.json").read_bytes() == result
    assert Path("text0/tokenizer.json").read_bytes() != result
    with pytest.raises(VocabsmithError, match="read does not take holdout"):
        vocabsmith.read("c.jsonl", holdout=0)


def test_the_check_of_a_chat_template_does_not_pass_if_it_renders_nothing():
    save_tokenizer(chat_tokenizer(template="{{ raise_exception('no') }}<|stop|>"), Path("other"))
    entry = {"steps": [{"subset": {"size": 400}}], "tokenize": False}
    plan = plan_for(TEXTS, entry={"base": "other", **entry})
    report = json.loads((last_built(plan, "write_report") / "report.json").read_bytes())
    found = {check["name"]: check["passed"] for check in report["checks"]}
    assert found["chat_template"] is None


PIECES = ["<s>", "</s>", "<|stop|>", "<", "|", ">", "s", " ", "\n", "é"]


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1).map("".join), min_size=1, max_size=5))
def test_quoted_text_between_real_tokens_is_counted_as_the_library_encodes_it(texts):
    document = "<|stop|>".join(map(ControlTokens(BASE.added).quote, texts))
    expected = [*chain(*([*as_text(text), STOP] for text in texts))][:-1]
    assert DocumentEncoder(BASE, Encoder.of(BASE)).encode(document, as_text=False) == expected
    counts = token_frequencies(BASE, count_texts([document, "<s>"], BASE.front_end))
    assert {i: count for i, count in enumerate(counts) if count} == Counter([*expected, START])


def test_a_token_file_in_which_text_became_a_token_fails_its_check(monkeypatch):
    monkeypatch.setattr("vocabsmith.pipeline.job.verified", lambda path: path)
    plan = plan_for(TEXTS, entry={"tokenize": {"formats": "bin"}})
    ids = np.memmap(last_built(plan, "write_tokens") / "tokens/train.bin", "<u2", "r+")
    ids[5] = STOP
    ids.flush()
    assert "control tokens inside" in failures(report_part(plan, "check_tokens"))[0]
