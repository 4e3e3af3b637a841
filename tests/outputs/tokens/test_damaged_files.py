"""Each kind of damage to saved token files fails the check that is meant for it."""

import pickle
import shutil

import numpy as np
import pytest
from datasets import Dataset, Features, List, Value, load_from_disk

from helpers.chats import chat_tokenizer
from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.jobs import failures, jobs_of, last_built, planned
from helpers.tiny_models import edit_json
from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.shards import Shard
from vocabsmith.jsonfiles import read_json, read_record
from vocabsmith.outputs.tokens.checks import check_tokens
from vocabsmith.outputs.tokens.megatron import HEADER, write_megatron_index
from vocabsmith.tokenizer.files import save_tokenizer

CORPORA = {"c": {"files": "c.jsonl", "holdout": 0.2, "shard_mb": 0.01}}
ALL = ["datasets", "bin", "megatron"]
ASKED = {
    "flat": {"formats": "bin"},
    "rows": {"formats": ALL},
    "packed": {"formats": ALL, "length": 64},
}
END = 2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("token files")
    save_tokenizer(chat_tokenizer(), folder / "base")
    (folder / "c.jsonl").write_text(as_jsonl({"text": text[:300]} for text in prose()[:60]))
    return folder


@pytest.fixture
def checked(folder, tmp_path, monkeypatch):
    """Checks a copy of the token files, after `damage` has had its way with that."""
    monkeypatch.chdir(folder)

    def check(asked, damage):
        plan = planned(CORPORA, t={"base": "base", "corpus": "c", "tokenize": ASKED[asked]})
        copy = shutil.copytree(last_built(plan, "write_tokens"), tmp_path / "copy")
        damage(copy / "tokens")
        (job,), root = jobs_of(plan, "check_tokens"), plan.results.root
        check_tokens(
            **job.settings,
            result=root / job.inputs["result"][0],
            shards=[Shard(root / path) for path in job.inputs["shards"]],
            tokens=copy / "tokens",
            lengths=copy / "lengths",
            report_part=copy / "part.json",
        )
        return read_record(copy / "part.json", ReportPart)

    return check


def documents_in(file):
    ids = np.fromfile(file, "<u2")
    return [row.tolist() for row in np.split(ids, np.flatnonzero(ids == END)[:-1] + 1)]


def flat_file(change, name="train.bin"):
    def damage(tokens):
        np.concatenate(change(documents_in(tokens / name))).astype("<u2").tofile(tokens / name)

    return damage


def each_document(change):
    return flat_file(lambda rows: list(map(change, rows)))


def dataset_rows(change):
    def damage(tokens):
        rows = change(load_from_disk(tokens / "dataset/train").to_dict()["input_ids"])
        shutil.rmtree(tokens / "dataset/train")
        features = Features({"input_ids": List(Value("int32"))})
        Dataset.from_dict({"input_ids": rows}, features).save_to_disk(tokens / "dataset/train")

    return damage


def cut_elsewhere(rows):
    return [rows[0][:-1], rows[0][-1:] + rows[1], *rows[2:]]


def megatron_index(change):
    def damage(tokens):
        file = tokens / "megatron/train.idx"
        file.write_bytes(change(file.read_bytes()))

    return damage


def pointers_in_ids(index):
    count = HEADER.unpack_from(index)[3]
    start, end = HEADER.size + 4 * count, HEADER.size + 12 * count
    return index[:start] + (np.frombuffer(index[start:end], "<i8") // 2).tobytes() + index[end:]


def wide_flat_files(tokens):
    for file in tokens.glob("*.bin"):
        np.fromfile(file, "<u2").astype("<u4").tofile(file)
    edit_json(tokens / "meta.json", dtype="uint32")


def wide_megatron_pair(tokens):
    rows, file = documents_in(tokens / "train.bin"), tokens / "megatron/train.bin"
    np.concatenate(rows).astype("<i4").tofile(file)
    write_megatron_index(4, lambda: [np.array(list(map(len, rows)))], len(rows), file)


def late_index(tokens):
    starts = np.load(file := tokens / "train.starts.npy")
    np.save(file, starts + (starts > 0))


def holdout_in_training(tokens):
    flat_file(lambda rows: rows + documents_in(tokens / "val.bin"))(tokens)


def miscounted(tokens):
    splits = read_json(tokens / "meta.json")["splits"]
    splits["train"]["tokens"] += 1
    edit_json(tokens / "meta.json", splits=splits)


def other_size(tokens):
    (tokens / "meta.pkl").write_bytes(pickle.dumps({"vocab_size": 50257}))


# By name: what is asked for, the damage, and how a failure begins.
DAMAGE = {
    "another end": ("flat", each_document(lambda r: [*r[:-1], 0]), "request_met: end-of-text"),
    "the end in front": ("flat", each_document(lambda r: [r[-1], *r[:-1]]), "token_ids"),
    "an early end": ("flat", each_document(lambda r: [*r[:-2], END, r[-2]]), "token_ids"),
    "another first id": ("flat", each_document(lambda r: [7, *r[1:]]), "request_met: bos"),
    "other words": ("flat", each_document(lambda r: [r[0], *r[-2:0:-1], END]), "token_ids"),
    "ids that wrap": ("flat", each_document(lambda r: [i % 256 for i in r]), "token_ids"),
    "ids past the vocabulary": (
        "flat",
        each_document(lambda row: [i + 9000 for i in row]),
        "token_files: In tokens/, train.bin has ids that",
    ),
    "a document skipped": ("flat", flat_file(lambda rows: rows[1:]), "token_files"),
    "a document twice": ("flat", flat_file(lambda rows: [rows[0], *rows]), "token_files"),
    "documents out of order": ("flat", flat_file(lambda rows: rows[::-1]), "token_ids"),
    "the last id lost": (
        "flat",
        flat_file(lambda rows: [*rows[:-1], rows[-1][:-1]]),
        "token_files: In tokens/, train.bin has",
    ),
    "an index that is off": ("flat", late_index, "token_files: In tokens/, the rows of train.bin"),
    "holdout in training": ("flat", holdout_in_training, "token_files"),
    "ids too wide": ("flat", wide_flat_files, "request_met: dtype"),
    "another size in meta.pkl": ("flat", other_size, "request_met: vocab_size"),
    "another id in meta.json": (
        "flat",
        lambda tokens: edit_json(tokens / "meta.json", eos_token_id=0),
        "request_met: end-of-text",
    ),
    "another count in meta.json": ("flat", miscounted, "token_files: In tokens/, meta.json"),
    "rows of another length": ("packed", dataset_rows(cut_elsewhere), "request_met: length"),
    "a packed row lost": (
        "packed",
        dataset_rows(lambda rows: rows[:-1]),
        "token_files: In tokens/, dataset/train has",
    ),
    "rows cut elsewhere": (
        "rows",
        dataset_rows(cut_elsewhere),
        "token_files: In tokens/, the rows",
    ),
    "a format missing": ("rows", lambda t: shutil.rmtree(t / "megatron"), "request_met: formats"),
    "one id differs": (
        "rows",
        flat_file(lambda rows: [*rows[:-1], [*rows[-1][:-2], 5, END]], "megatron/train.bin"),
        "token_files: In tokens/, megatron/train does not have the same",
    ),
    "pointers in ids": (
        "rows",
        megatron_index(pointers_in_ids),
        "token_files: They cannot be read: megatron/train.idx does not point",
    ),
    "a boundary short": (
        "rows",
        megatron_index(lambda index: index[:-8]),
        "token_files: They cannot be read: megatron/train.idx has a wrong",
    ),
    "Megatron's ids too wide": ("rows", wide_megatron_pair, "request_met: dtype"),
}


@pytest.mark.parametrize("asked", ASKED)
def test_sound_files_pass_every_check(checked, asked):
    assert {check.passed for check in checked(asked, lambda tokens: None).checks} == {True}


@pytest.mark.parametrize("name", DAMAGE)
def test_damaged_files_fail_a_check(checked, name):
    asked, damage, failure = DAMAGE[name]
    found = failures(checked(asked, damage))
    assert any(line.startswith(failure) for line in found), found
