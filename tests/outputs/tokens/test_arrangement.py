"""`shuffle`, `tokens`, `shard_tokens` and `pack: whole`."""

import json
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pytest
from datasets import load_from_disk

from helpers.jobs import failures, jobs_of, report_part
from helpers.token_files import (
    ALL,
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
from vocabsmith.outputs.tokens import arrangement, stream, writing

pytestmark = pytest.mark.usefixtures("beside_a_base")

MANY = [f"{number} {TEXTS[number % 90][: 20 + number * 7 % 300]}" for number in range(400)]
FLAT = {"formats": ["bin", "megatron"]}


def documents_in(folder, stem="train"):
    """The documents of each flat file, cut where its index says."""
    return [
        [one.tolist() for one in np.split(np.fromfile(file, "<u2"), starts[1:])]
        for file in sorted(folder.glob(f"{stem}*.bin"))
        for starts in [np.load(file.with_suffix(".starts.npy"))]
    ]


def test_a_shuffle_has_each_document_once_and_follows_only_its_seed(monkeypatch):
    monkeypatch.setattr(stream, "BLOCK", 500)
    monkeypatch.setattr(stream, "_MOST_OPEN_FILES", 2)
    whole, sharded = ({"c": corpus("c", MANY, shard_mb=size)} for size in (64, 0.01))
    folder = written(plan_for(whole, ALL | {"shuffle": 0}))
    (found,), expected = documents_in(folder), encoded(parted(MANY, 0.05)[0])
    assert sorted(found) == sorted(expected) and found != expected
    assert rows(folder)["train"] == found
    assert contents(written(plan_for(sharded, ALL | {"shuffle": True}))) == contents(folder)
    assert documents_in(written(plan_for(whole, FLAT | {"shuffle": 1}))) != [found]
    assert documents_in(written(plan_for(whole, FLAT | {"shuffle": False}))) == [expected]


def test_the_order_of_a_seed_never_changes():
    assert arrangement._shuffled(8, 0).tolist() == [3, 2, 1, 6, 0, 7, 4, 5]


def test_shards_have_whole_documents_and_are_as_long_as_they_may_be():
    folder = written(plan_for({"c": corpus("c", MANY, holdout=0)}, FLAT | {"shard_tokens": 3000}))
    shards = documents_in(folder)
    sizes = [sum(map(len, shard)) for shard in shards]
    assert list(chain(*shards)) == encoded(MANY) and max(sizes) <= 3000 < sum(sizes) / 5
    assert all(size + len(later[0]) > 3000 for size, later in zip(sizes, shards[1:], strict=False))
    files = json.loads((folder / "meta.json").read_text())["splits"]["train"]["files"]
    assert files[1] == {"name": "train-00001.bin", "documents": len(shards[1]), "tokens": sizes[1]}
    assert (folder / "megatron/train-00001.bin").read_bytes() == (
        folder / files[1]["name"]
    ).read_bytes()


def mix():
    members = {"a": corpus("a", MANY[:300], holdout=0), "b": corpus("b", MANY[300:], holdout=0)}
    return members | {"c": {"mix": {"a": 1, "b": 3}}}


@pytest.mark.parametrize("shuffle", [None, 0])
def test_a_budget_is_drawn_in_the_mixs_shares_all_along_the_file(shuffle):
    plan = plan_for(mix(), FLAT | {"tokens": 8000, "shuffle": shuffle})
    (found,), second = documents_in(written(plan)), encoded(MANY[300:])
    assert 7900 < sum(map(len, found)) <= 8000 and len(set(map(tuple, found))) == len(found)
    assert 5950 < sum(len(one) for one in found if one in second) <= 6000
    half = found[: len(found) // 2]
    share = sum(len(one) for one in half if one in second) / sum(map(len, half))
    assert share == pytest.approx(0.75, abs=0.04) and "once and whole" not in notes(plan)


def test_another_order_budget_or_shard_size_encodes_nothing_again():
    def keys(**settings):
        return [job.key for job in jobs_of(plan_for(mix(), FLAT | settings), "encode_shard")]

    assert keys() == keys(shuffle=3, tokens=500, shard_tokens=400)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tokens": 10**6}, r"asks 750,000 training tokens of b, which has [\d,]+\. No text is"),
        ({"tokens": 8}, "too long to fill"),
        ({"shard_tokens": 20}, "a document has"),
        ({"pack": "whole"}, "Set length"),
        ({"shard_tokens": 20, "formats": "datasets"}, "Add bin or megatron"),
        ({"shuffle": -1}, "shuffle"),
    ],
)
def test_what_cannot_be_met_is_refused(settings, message):
    with pytest.raises(VocabsmithError, match=message):
        written(plan_for(mix(), FLAT | settings))


def test_a_plain_file_is_not_passed_off_as_shuffled():
    Path("book.txt").write_text("\n".join(MANY))
    with pytest.raises(VocabsmithError, match="Set the corpus's `document`"):
        written(plan_for({"c": {"files": "book.txt"}}, FLAT | {"shuffle": 0}))


@pytest.mark.parametrize("length", [100, 512])
def test_whole_packing_cuts_only_what_fits_no_row(length):
    plan = plan_for({"c": corpus("c", MANY, holdout=0)}, {"length": length, "pack": "whole"})
    packed = load_from_disk(written(plan) / "dataset")["train"].to_list()
    pieces = [
        row["input_ids"][start:stop]
        for row in packed
        for start, stop in pairwise(np.cumsum([0, *row["seq_lengths"]]))
    ]
    cut = (one[at : at + length] for one in encoded(MANY) for at in range(0, len(one), length))
    assert sorted(pieces) == sorted(cut) and max(len(row["input_ids"]) for row in packed) == length
    assert all(r["position_ids"] == [*chain(*map(range, r["seq_lengths"]))] for r in packed)
    assert ("longer than a row" in notes(plan)) == (length == 100)


@pytest.mark.parametrize("seed", range(5))
def test_rows_of_chats_are_over_98_percent_full(seed, monkeypatch):
    monkeypatch.setattr(arrangement, "_PACKED_TOGETHER", 3000)
    lengths = np.random.default_rng(seed).lognormal(5.7, 0.9, 6000).astype(np.int64) + 20
    order, sizes = arrangement.packed_whole(lengths, 2048)
    assert sorted(order) == list(range(6000)) and sizes.sum() == lengths.sum()
    assert sizes.max() == 2048 and sizes.mean() > 0.98 * 2048


def unshuffled(monkeypatch):
    monkeypatch.setattr(arrangement, "_shuffled", lambda count, _: np.arange(count))


def twice(monkeypatch):
    monkeypatch.setattr(arrangement, "_shuffled", lambda count, _: np.arange(count)[::-1] // 2)


def over_budget(monkeypatch):
    monkeypatch.setattr(arrangement, "_within_budget", lambda order, *_: order)


def long_shards(monkeypatch):
    real = writing.flat_files
    monkeypatch.setattr(writing, "flat_files", lambda stem, some, most: real(stem, some, 2 * most))


def cut_rows(monkeypatch):
    def packed(lengths, length):
        return np.arange(len(lengths)), np.diff([*range(0, lengths.sum(), length), lengths.sum()])

    monkeypatch.setattr(arrangement, "packed_whole", packed)


@pytest.mark.parametrize(
    ("damage", "settings", "failure"),
    [
        (unshuffled, {"shuffle": 0}, "shuffle is wrong"),
        (twice, {"shuffle": 0}, "written twice"),
        (over_budget, {"tokens": 5000}, "tokens is wrong"),
        (long_shards, {"shard_tokens": 5000}, "shard_tokens is wrong"),
        (cut_rows, {"length": 512, "pack": "whole"}, "pack is wrong"),
    ],
)
def test_files_that_ignore_a_setting_fail(monkeypatch, damage, settings, failure):
    damage(monkeypatch)
    plan = plan_for({"c": corpus("c", MANY, holdout=0)}, ALL | settings)
    assert failure in " ".join(failures(report_part(plan, "check_tokens")))
