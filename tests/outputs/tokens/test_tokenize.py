"""Token files, against a plain loop over `tokenizers`."""

import json
import pickle
import random
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import tokenizers

import vocabsmith
from helpers.chats import chat_tokenizer, conversations
from helpers.corpus_files import texts_in
from helpers.families import small_tokenizer
from helpers.jobs import built, failures, jobs_of, last_built, planned, report_part
from helpers.token_files import (
    ALL,
    END,
    START,
    TEXTS,
    contents,
    corpus,
    encoded,
    notes,
    parted,
    plan_for,
    rows,
    written,
)
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.tokens import dataset, encoding, samples, saved, stream, writing
from vocabsmith.pipeline.planning.bases import Lineage
from vocabsmith.tokenizer.chat import render_chat
from vocabsmith.tokenizer.files import save_tokenizer

pytestmark = pytest.mark.usefixtures("beside_a_base")


def test_every_format_has_the_documents_in_order_each_with_the_end_of_text_id():
    texts = [*TEXTS, " "]
    plan = plan_for({"c": corpus("c", texts, holdout=0.2)})
    folder, (train, held_out) = written(plan), map(encoded, parted(texts, 0.2))
    assert rows(folder) == {"train": train, "validation": held_out}
    for stem, documents in (("train", train), ("val", held_out)):
        for file in (f"{stem}.bin", f"megatron/{stem}.bin"):
            assert np.fromfile(folder / file, "<u2").tolist() == list(chain(*documents))
    meta = json.loads((folder / "meta.json").read_text())
    assert (meta["dtype"], meta["eos_token_id"], meta["vocab_size"]) == ("uint16", END, 702)
    assert meta["splits"]["train"]["tokens"] == sum(map(len, train))
    assert pickle.loads((folder / "meta.pkl").read_bytes()) == {"vocab_size": 702}
    assert meta["bos_token_ids"] == [START]


def test_bos_is_written_once_and_only_if_it_is_asked_for_and_the_template_has_it():
    corpora = {"c": corpus("c", ["one", "<s>two"], holdout=0, control_tokens="tokens")}
    one, two = encoded(["one", "two"])
    assert rows(written(plan_for(corpora))) == {"train": [one, two]}
    assert rows(written(plan_for(corpora, {"bos": False}))) == {"train": [one[1:], two]}
    save_tokenizer(replace(chat_tokenizer(), post_processor=None), Path("other"))
    assert rows(written(plan_for(corpora, base="other"))) == {"train": [one[1:], two]}


def book(name, seed, paragraphs=60):
    """Its passages start and end with every kind of line."""
    draw, lines = random.Random(seed), "\n".join(TEXTS).splitlines()
    ends = ["\n", "\n", "\n\n", ".\n\n\n", " \n", "\n    ", "\n\t\n"]
    text = "".join(draw.choice(lines) + draw.choice(ends) for _ in range(paragraphs * 6))
    Path(name).write_text("Title\n" + text + "The end" * (seed % 2))
    return Path(name).read_text()


@pytest.mark.parametrize("family", ["byte-level", "llama3", "llama2", "metaspace"])
def test_a_plain_file_is_one_document_with_the_ids_of_its_whole_text(family, monkeypatch):
    monkeypatch.setattr(encoding, "_SCANNED_BYTES", 3000)
    monkeypatch.setattr(samples, "_PASSAGES", 3)
    save_tokenizer(chat_tokenizer(family), Path("other"))
    texts = [book("a.txt", 1), book("b.txt", 2, 2), book("c.txt", 3)]
    files = {"files": "*.txt", "holdout": 0, "shard_mb": 0.005}
    plan = plan_for({"c": files}, base="other")
    assert len(jobs_of(plan, "encode_shard")) > 6
    found = rows(written(plan))["train"]
    assert found == encoded(texts, "other")
    assert tokenizers.Tokenizer.from_file("other/tokenizer.json").decode_batch(found) == texts


@pytest.mark.parametrize(("holdout", "is_split"), [(0.3, True), (0.11, False)])
def test_held_out_text_is_taken_in_passages_unless_they_are_too_few(holdout, is_split):
    text = book("a.txt", 5)
    train, held_out = parted(texts_in(Path("a.txt")), holdout)
    assert train and held_out
    folder = written(plan_for({"c": {"files": "a.txt", "holdout": holdout, "shard_mb": 0.005}}))
    apart = {"train": encoded(["".join(train)]), "validation": encoded(["".join(held_out)])}
    assert rows(folder) == (apart if is_split else {"train": encoded([text])})


def test_a_tokenizer_that_cannot_spell_a_line_end_asks_for_lines():
    Path("a.txt").write_text("a b\nb a\n")
    Path("list.txt").write_text("a\nb\n")
    for split, rule in (("longest", "draw_sample"), ("whitespace", "write_tokens")):
        step = {"file": "list.txt", "split": split, "roles": {"eos": "<eos>"}}
        entry = {"base": None, "steps": [{"vocab": step}]}
        plan = plan_for({"c": {"files": "a.txt"}}, **entry)
        with pytest.raises(VocabsmithError, match=r"corpora\.c: .* Set `document: line`"):
            last_built(plan, rule)
        by_line = plan_for({"c": {"files": "a.txt", "document": "line"}}, **entry)
        assert len(rows(written(by_line))["train"]) == 2
    # To it a line end is a space, so the counts are the same either way.
    assert last_built(plan, "draw_sample")
    with pytest.raises(VocabsmithError, match="Set `document: line`"):
        vocabsmith.vocab("list.txt", split="longest").reorder(Path("a.txt"))


def test_a_holdout_that_takes_most_of_the_text_stops_the_run():
    long = parted([f"{number} {' '.join(TEXTS)}" * 2 for number in range(99)], 0.05)[1][0]
    plan = plan_for({"c": corpus("c", [long, *TEXTS])})
    for rule in ("draw_sample", "write_tokens"):
        with pytest.raises(VocabsmithError, match=r"holdout took 6\d\.\d% .* set `holdout`"):
            last_built(plan, rule)


def test_token_files_of_mostly_unknown_text_fail():
    save_tokenizer(chat_tokenizer("wordlevel"), Path("other"))
    plan = plan_for({"c": corpus("c", ["zq zq zq zq"])}, base="other")
    (failure,) = failures(report_part(plan, "check_tokens"))
    assert failure.startswith("known_text: 66.7% of the ids")


def test_what_a_chat_template_may_omit_is_counted():
    chats = [[*chat, {"role": "assistant", "tool_calls": ["look"]}] for chat in conversations(3)]
    allowed = corpus("c", [*chats, *conversations(5)], "messages", may_omit="assistant.tool_calls")
    assert "left assistant.tool_calls out of 3 of 8 chats" in notes(plan_for({"c": allowed}))


def test_a_file_that_no_row_can_hold_asks_for_length(monkeypatch):
    monkeypatch.setattr(writing, "_LONGEST_ROW", 1000)
    book("a.txt", 1)
    with pytest.raises(VocabsmithError, match=r"too many for a row .* Set tokenize\.length"):
        written(plan_for({"c": {"files": "a.txt"}}))
    assert rows(written(plan_for({"c": {"files": "a.txt"}}, {"length": 100})))["train"]


@pytest.mark.parametrize("length", [None, 1, 100])
def test_the_bytes_do_not_depend_on_the_sharding(length, monkeypatch):
    for module in (dataset, saved, stream):
        monkeypatch.setattr(module, "BLOCK", 500)
    monkeypatch.setattr(dataset, "_FILE_TOKENS", 6000)
    draw, settings = random.Random(length), {**ALL, "length": length}
    whole = written(plan_for({"c": corpus("c", TEXTS, holdout=0.2)}, settings))
    assert len(list(whole.glob("dataset/train/*.arrow"))) > 1
    edges = [0, *sorted(draw.sample(range(1, len(TEXTS)), 3)), len(TEXTS)]
    files = [corpus(f"part{i}", TEXTS[edges[i] : edges[i + 1]])["files"][0] for i in range(4)]
    plan = plan_for({"c": {"files": files, "holdout": 0.2, "shard_mb": 0.005}}, settings)
    assert len(jobs_of(plan, "encode_shard")) > len(jobs_of(plan, "read_files")) > 1
    assert contents(written(plan)) == contents(whole)


def test_a_file_that_comes_later_stands_in_its_place():
    """Small files are read together, and those bundles are remembered between runs."""
    a, b, c = (corpus(name, [f"text {name}"])["files"][0] for name in "abc")
    for files in ([a, c], [a, b, c], [c, b, a]):
        folder = written(plan_for({"c": {"files": files, "holdout": 0}}))
        assert rows(folder) == {"train": encoded(f"text {file[0]}" for file in files)}


def test_packing_leaves_out_only_the_last_ids():
    plan = plan_for({"c": corpus("c", TEXTS, holdout=0.05)}, {"length": 2048})
    folder, ids = written(plan), list(chain(*encoded(parted(TEXTS, 0.05)[0])))
    assert rows(folder) == {"train": [ids[i : i + 2048] for i in range(0, len(ids) - 2047, 2048)]}
    assert "held-out tokens are not one row of 2,048" in notes(plan)
    assert {path.name for path in folder.iterdir()} == {"dataset", "meta.json"}


@pytest.mark.parametrize("shard_mb", [64, 0.0005])
def test_a_corpus_too_small_for_a_holdout_is_all_training_text_in_order(shard_mb):
    train, held_out = parted(TEXTS, 0.1)
    texts = [train[0], held_out[0], held_out[1], train[1], train[2], held_out[2], train[3]]
    plan = plan_for({"c": corpus("c", texts, holdout=0.1, shard_mb=shard_mb)})
    assert rows(written(plan)) == {"train": encoded(texts)}
    assert not (written(plan) / "val.bin").exists() and "no validation split" in notes(plan)


def test_a_mix_is_written_member_by_member_and_a_named_holdout_once():
    corpora = {
        "c": corpus("c", TEXTS[:5]),
        "one": corpus("one", TEXTS[5:10], holdout="held"),
        "two": corpus("two", TEXTS[10:60], holdout=0.2),
        "three": corpus("three", TEXTS[60:70], holdout="held"),
        "held": corpus("held", TEXTS[70:], holdout=0.5),
        "mix": {"mix": {"one": 9, "two": 1, "three": 1}},
    }
    plan, (two, held_out) = plan_for(corpora, {"corpus": "mix"}), parted(TEXTS[10:60], 0.2)
    folder = written(plan)
    assert rows(folder) == {
        "train": encoded(TEXTS[5:10] + two + TEXTS[60:70]),
        "validation": encoded(held_out + TEXTS[70:]),
    }
    sizes = json.loads((folder / "meta.json").read_text())["splits"]["train"]["corpora"]
    assert [(s["name"], s["documents"]) for s in sizes] == [
        ("one", 5),
        ("two", len(two)),
        ("three", 10),
    ]
    assert "shares weight only the counts" in notes(plan)
    manifest = jobs_of(plan, "write_report")[0].settings["planned"]
    assert manifest["inputs"]["corpora"].keys() == corpora.keys() - {"mix"}


def test_each_result_of_a_sweep_gets_its_own_ids_from_one_reading():
    steps = [{"subset": {"size": [300, 500]}}]
    plan = plan_for({"c": corpus("c", TEXTS, holdout=0)}, True, steps=steps)
    assert len(jobs_of(plan, "read_files")) == 1
    for job, size in zip(jobs_of(plan, "write_tokens"), (300, 500), strict=True):
        found = rows(built(plan, job) / "tokens")["train"]
        assert found == encoded(TEXTS, plan.results.root / job.inputs["result"][0])
        assert size * 0.9 < max(map(max, found)) < size


@pytest.mark.parametrize(
    "ending", ["\n", "</s>", "</s>\n"], ids=["line feed", "end of text", "both"]
)
def test_a_chat_is_rendered_and_ends_once(ending):
    turn = "{{ m.content + " + repr(ending) + " }}"
    base = chat_tokenizer(template="{% for m in messages %}" + turn + "{% endfor %}")
    save_tokenizer(base, Path("other"))
    plan = plan_for({"c": corpus("c", conversations(), "messages", holdout=0)}, base="other")
    texts = [render_chat(base.config, chat) for chat in conversations()]
    texts = texts if ending == "\n" else [text.removesuffix(ending) for text in texts]
    assert rows(written(plan)) == {"train": encoded(texts)}


def test_after_a_step_that_may_change_the_template_the_result_renders_the_chats(monkeypatch):
    corpora = {"c": corpus("c", conversations(), "messages")}
    for is_kept, reader in ((True, "read_base"), (False, "reorder")):
        monkeypatch.setattr(Lineage, "keeps_special_tokens", is_kept)
        plan = plan_for(corpora, steps=["reorder"])
        (shard,) = jobs_of(plan, "encode_shard")[0].inputs["shard"]
        assert f"/{reader}/" in plan.jobs[shard.split("/")[2]].inputs["base"][0]


@pytest.mark.parametrize("family", ["byte-level", "llama2", "metaspace", "wordpiece"])
def test_rows_of_ids_lose_their_template_tokens_and_padding(family):
    base = chat_tokenizer(family)
    save_tokenizer(replace(base, config={**base.config, "pad_token": "<pad>"}), Path("other"))
    documents = encoded(["the value of a name", "if it is set", "a"], "other")
    framed = [[*ids, *[3] * padding] for padding, ids in enumerate(documents)]
    plan = plan_for({"c": corpus("c", framed, "input_ids", holdout=0)}, base="other")
    assert rows(written(plan)) == {"train": documents}


@pytest.mark.parametrize(
    ("size", "flat", "indexed"),
    [(65_536, "<u2", "<i4"), (65_537, "<u4", "<i4")],
)
def test_ids_take_two_bytes_where_they_fit(size, flat, indexed):
    base = chat_tokenizer("wordlevel")
    fillers = (f"w{i}" for i in range(len(base), size))
    save_tokenizer(replace(base, tokens=(*base.tokens, *fillers)), Path("other"))
    texts = {"c": corpus("c", [f"w{size - 1} zqzq"])}
    plan = plan_for(texts, {"formats": ["bin", "megatron"]}, base="other")
    for file, kind in (("train.bin", flat), ("megatron/train.bin", indexed)):
        assert np.fromfile(written(plan) / file, kind).tolist() == [START, size - 1, 0, END]
    assert ("nanoGPT assumes uint16" in notes(plan)) == (flat == "<u4")
    assert "1 of the 4 ids in the token files" in notes(plan)


TRAINED = {"base": None, "steps": [{"train": {"size": 300, "special_tokens": ["<pad>"]}}]}
SPECIAL = r"`special: \{roles: \{eos: <\|endoftext\|>\}\}`"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            {"base": "bare"},
            f"tokenizers.t.tokenize: .*no end-of-text token.*Add the step {SPECIAL}",
        ),
        ({"base": "parent", "steps": ["reorder"]}, f"Add the step {SPECIAL}"),
        (TRAINED, f"Set `roles: .* in its train or vocab step.*{SPECIAL}"),
        ({"base": None, "steps": [{"vocab": {"file": "list.txt"}}]}, "Set `roles: "),
        ({"corpus": None}, "tokenize needs text"),
        ({"tokenize": {"corpus": "d"}}, "tokenize.corpus: there is no corpus named 'd'"),
        ({"tokenize": {"formats": "bin", "length": 8}}, "length packs only the datasets format"),
        ({"tokenize": {"formats": ["bin", "bin"]}}, "same format twice"),
        ({"tokenize": {"formats": ["npy"]}}, "megatron"),
    ],
)
def test_mistakes_are_early(entry, message):
    save_tokenizer(replace(small_tokenizer("byte-level"), config={}), Path("bare"))
    Path("list.txt").write_text("a\nb\n")
    entry = {"base": "base", "corpus": "c", "tokenize": True, **entry}
    with pytest.raises(VocabsmithError, match=message):
        planned({"c": corpus("c", TEXTS)}, parent={"base": "bare"}, t=entry)


@pytest.mark.parametrize(
    "step",
    [{"train": {"size": 300}}, {"vocab": {"file": "list.txt", "roles": {"eos": "<|endoftext|>"}}}],
)
def test_a_new_vocabulary_can_name_its_own_end_of_text_token(step):
    Path("list.txt").write_text("a\nb\n")
    plan = plan_for({"c": corpus("c", TEXTS[:9])}, {"formats": "bin"}, base=None, steps=[step])
    assert not failures(report_part(plan, "check_tokens"))


def test_what_reading_says_of_another_corpus_is_passed_on():
    corpora = {"c": corpus("c", TEXTS), "d": corpus("d", ["a", 7], skip_malformed=True)}
    assert "Malformed rows were skipped" in notes(plan_for(corpora, {"corpus": "d"}))


def test_ids_of_an_earlier_tokenizer_fail_the_result():
    corpora = {"c": corpus("c", TEXTS), "ids": corpus("ids", encoded(TEXTS), "input_ids")}
    parent = {"base": "base", "corpus": "c", "steps": ["reorder"]}
    plan = planned(corpora, parent=parent, t={"base": "parent", "tokenize": {"corpus": "ids"}})
    (failure,) = failures(report_part(plan, "check_tokenizer"))
    assert failure.startswith("ids_match_base: corpora.ids holds the ids of base")


def test_another_format_or_length_encodes_nothing_again():
    corpora = {"c": corpus("c", TEXTS, shard_mb=0.01)}
    first, second = (plan_for(corpora, asked) for asked in ({"formats": "bin"}, {"length": 8}))
    assert jobs_of(first, "write_tokens")[0].inputs == jobs_of(second, "write_tokens")[0].inputs


def test_too_little_text_is_an_error():
    with pytest.raises(VocabsmithError, match=r"length is 99,999, but .* only [\d,]+ tokens"):
        written(plan_for({"c": corpus("c", TEXTS)}, {"length": 99_999}))
    corpora = {"c": corpus("c", TEXTS), "blank": corpus("blank", ["", ""])}
    with pytest.raises(VocabsmithError, match=r"corpora\.blank has no text"):
        written(plan_for(corpora, {"corpus": "blank"}))
