"""What is planned, and which mistakes are caught before any job starts."""

import gzip
import json
import os
import time
from hashlib import sha256
from pathlib import Path

import pytest

from helpers.exporting import TAKES_SOURCE
from helpers.families import small_tokenizer
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.corpus.shards import PARTS, Shard, write_shard
from vocabsmith.errors import VocabsmithError
from vocabsmith.pipeline.keys import fingerprints
from vocabsmith.pipeline.manifests import fill_in_hashes
from vocabsmith.pipeline.planning.plan import make_plan
from vocabsmith.pipeline.store import Fingerprint
from vocabsmith.tokenizer.files import save_tokenizer

SUBSET = [{"subset": {"size": 400}}]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_tokenizer(small_tokenizer("byte-level"), Path("base"))
    Path("a.txt").write_text("one document\n" * 100)
    Path("rows.jsonl.gz").write_bytes(gzip.compress(json.dumps({"body": "a", "n": 1}).encode()))
    Path("chat.jsonl").write_text('{"messages": [{"role": "user", "content": "Hello"}]}\n')
    Path("empty.txt").touch()


def planned(corpus=None, others=None, **entry):
    entry = {"base": "base", "corpus": "c", "steps": SUBSET, **entry}
    corpora = {"c": {"files": ["a.txt"], "document": "line", **(corpus or {})}}
    return make_plan(
        validate(Config, {"corpora": corpora, "tokenizers": {"t": entry, **(others or {})}})
    )


def keys(plan, *rules):
    return {key for key, job in plan.jobs.items() if job.rule in rules}


def read_shards(plan):
    shards = []
    for job in map(plan.jobs.get, keys(plan, "read_files")):
        shards.append(Shard(plan.results.root / (job / "shard")))
        job.run(plan.results, {"downloads": [], "base": [], "shard": [shards[-1].folder]})
    return shards


@pytest.mark.parametrize(
    ("corpus", "entry", "message"),
    [
        ({"files": ["data/*.txt"]}, {}, r"corpora.c: No file matches data/\*.txt"),
        ({"files": ["empty.txt"]}, {}, "corpora.c: the corpus has no text: empty.txt is empty"),
        ({"files": ["rows.jsonl.gz"], "column": "text"}, {}, "corpora.c: .*body"),
        ({}, {"base": "./nowhere"}, "tokenizers.t.base: there is no file or folder './nowhere'"),
        ({}, {"steps": [{"subset": {"size": 9}}]}, r"steps\[0\]: .*Use size: 260"),
        ({}, {"steps": [{"extend": {"words": ["COVID-19"]}}]}, "COVID"),
        ({}, {"steps": [{"reorder": {"pin": {"a": 9999}}}]}, "only 700 tokens"),
        ({}, {"weights": True}, "has no weights"),
        ({}, {"base": "~no one"}, "there is no file or folder '~no one'"),
        ({}, {"convert": {"train": "~no one"}}, "The dataset ~no one does not exist"),
        ({}, {"export": {TAKES_SOURCE: {"source": "~no one"}}}, "there is no file '~no one'"),
        ({}, {"convert": {"train": "nowhere"}}, "tokenizers.t.convert: .*nowhere"),
        ({}, {"base": None, "steps": [{"train": {"size": 10}}]}, r"steps\[0\]: .*size"),
        ({}, {"base": None, "steps": [{"vocab": {"file": "v.txt"}}]}, "v.txt cannot be read"),
        ({"files": ["chat.jsonl"]}, {"base": None, "steps": [{"train": {"size": 300}}]}, "a base"),
    ],
)
def test_mistakes_are_early(corpus, entry, message):
    with pytest.raises(VocabsmithError, match=message):
        planned(corpus, **entry)


def test_evaluating_without_torch_gives_the_install_command(monkeypatch):
    monkeypatch.setattr("vocabsmith.model.loading.find_spec", lambda _: None)
    Path("base/config.json").write_text('{"model_type": "gpt2"}')
    Path("base/model.safetensors").touch()
    with pytest.raises(VocabsmithError, match=r'evaluate needs torch.*pip install "\.\[model\]"'):
        planned(weights=True, evaluate=True)


def test_an_input_inside_a_result_is_refused():
    save_tokenizer(small_tokenizer("byte-level"), Path("results/t/tokenizer"))
    with pytest.raises(VocabsmithError, match="that this run rewrites"):
        planned(base="results/t/tokenizer")


def test_entries_with_one_front_end_share_one_count():
    save_tokenizer(
        small_tokenizer("byte-level").with_tokens(small_tokenizer("byte-level").tokens[:500]),
        Path("other"),
    )
    others = {
        "sweep": {"base": "base", "corpus": "c", "steps": [{"subset": {"size": [300, 350]}}]},
        "smaller": {"base": "other", "corpus": "c", "steps": ["reorder"]},
        "child": {"base": "t", "corpus": "c", "steps": [{"extend": {"add": 5}}]},
    }
    assert len(keys(planned(others=others), "count_words")) == 1


def test_a_sweep_of_trainings_learns_once():
    plan = planned(base=None, steps=[{"train": {"size": [300, 400, 500]}}])
    assert [len(keys(plan, rule)) for rule in ("count_words", "learn_sweep", "train")] == [1, 1, 3]


def test_dropping_an_added_token_counts_again():
    Path("base/tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
    assert len(keys(planned(steps=[{"subset": {"drop_tokens": ["<unk>"]}}]), "count_words")) == 2


def test_stored_ids_stay_the_first_bases_down_the_line():
    Path("ids.jsonl").write_text('{"input_ids": [300, 301]}\n')
    child = {"child": {"base": "t", "corpus": "c", "steps": SUBSET}}
    plan = planned({"files": ["ids.jsonl"]}, child, steps=["reorder"])
    assert [len(keys(plan, rule)) for rule in ("read_files", "count_stored_ids")] == [1, 1]


@pytest.mark.parametrize(
    "steps",
    [
        [{"vocab": {"file": "list.txt", "split": "longest"}}, {"subset": {"size": 6}}],
        [
            {"train": {"size": 400, "alphabet": "byte_fallback", "split": "none"}},
            {"extend": {"words": ["4x4"]}},
        ],
    ],
)
def test_a_step_that_changes_where_words_end_counts_again(steps):
    Path("list.txt").write_text("o\nn\non\none\n")
    plan = planned(base=None, steps=steps)
    assert [plan.jobs[key].settings["part"] for key in keys(plan, "count_words")].count(
        "train"
    ) == 2


def test_a_large_file_is_counted_in_shares_and_merged_in_a_tree():
    plan = planned({"shard_mb": 0.00001})
    assert len(keys(plan, "count_words")) == 130
    assert max(len(plan.jobs[key].inputs["parts"]) for key in keys(plan, "merge_counts")) == 32


def test_a_large_file_is_read_in_ranges(monkeypatch):
    monkeypatch.setattr("vocabsmith.pipeline.planning.shards.RANGE_BYTES", 300)
    plan = planned({"shard_mb": 0.0003})
    shards = read_shards(plan)
    assert len(shards) == 5 and sum(shard.documents(*PARTS) for shard in shards) == 100


@pytest.fixture
def left_to_jobs(monkeypatch):
    """No corpus is small enough to be hashed while planning. Returns the files that are."""
    hashed, read = [], fingerprints.sha256_of
    monkeypatch.setattr(fingerprints, "PLANNING_BYTES", 0)
    monkeypatch.setattr(fingerprints, "_SETTLED_NANOSECONDS", 0)
    monkeypatch.setattr(fingerprints, "sha256_of", lambda *a: hashed.append(a[0].name) or read(*a))
    return hashed


def hash_in_jobs(plan):
    (job,) = map(plan.jobs.get, keys(plan, "hash_files"))
    job.run(plan.results, {"hashes": [listing := plan.results.root / (job / "hashes.json")]})
    return listing


def test_a_large_corpus_is_hashed_by_a_job_for_each_manifest_that_names_it(left_to_jobs):
    plan = planned(others={"child": {"base": "t"}})
    assert "a.txt" not in left_to_jobs
    listing = hash_in_jobs(plan)
    report = next(job for job in plan.jobs.values() if job.settings.get("name") == "child")
    assert [plan.results.root / path for path in report.inputs["hashes"]] == [listing]
    fill_in_hashes(inputs := report.settings["planned"]["inputs"], [listing])
    (file,) = inputs["base"]["inputs"]["corpora"]["c"]["files"]
    assert file == {"path": "a.txt", "sha256": sha256(Path("a.txt").read_bytes()).hexdigest()}


def test_a_large_corpus_keeps_its_counts_when_touched_and_not_when_changed(left_to_jobs):
    hash_in_jobs(before := planned())
    assert planned().jobs.keys() == before.jobs.keys()
    os.utime("a.txt", (1, 1))
    assert planned().jobs.keys() == before.jobs.keys()
    for text in ("two document\n" * 100, "short"):
        Path("a.txt").write_text(text)
        os.utime("a.txt", (1, 1))
        assert not keys(planned(), "read_files") & keys(before, "read_files")


def test_a_large_corpus_that_changes_after_planning_is_neither_read_nor_hashed(left_to_jobs):
    plan, status = planned(), Path("a.txt").stat()
    time.sleep(0.02)
    Path("a.txt").write_text("two document\n" * 100)
    os.utime("a.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
    for job in (read_shards, hash_in_jobs):
        with pytest.raises(VocabsmithError, match=r"a\.txt changed after the run began"):
            job(plan)


def test_only_another_host_may_see_another_inode():
    here, there = (
        Fingerprint(Path("a.txt"), 1, None, [1, 2, 3, 4], "stand-in", host)
        for host in (os.uname().nodename, "elsewhere")
    )
    assert there.holds([1, 2, 3, 5]) and not there.holds([1, 2, 9, 4])
    assert here.holds([1, 2, 3, 4]) and not here.holds([1, 2, 3, 5])


@pytest.mark.parametrize("settled", [0, 10**12])
def test_a_corpus_that_is_swapped_after_planning_is_noticed(monkeypatch, settled):
    monkeypatch.setattr("vocabsmith.pipeline.keys.fingerprints._SETTLED_NANOSECONDS", settled)
    plan, status = planned(), Path("a.txt").stat()
    Path("b.txt").write_text("two document\n" * 100)
    os.utime("b.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("a.txt").rename("first.txt")
    Path("b.txt").rename("a.txt")
    with pytest.raises(VocabsmithError, match=r"a\.txt changed after the run began"):
        read_shards(plan)
    assert not list(plan.results.store.glob("read_files/*"))
    Path("first.txt").replace("a.txt")
    assert read_shards(plan)[0].documents(*PARTS) == 100


def test_a_corpus_that_changes_while_it_is_read_is_noticed(monkeypatch):
    def write_and_meddle(*arguments):
        write_shard(*arguments)
        Path("a.txt").write_text("other text")

    monkeypatch.setattr("vocabsmith.corpus.jobs.write_shard", write_and_meddle)
    with pytest.raises(VocabsmithError, match="changed while it was being read"):
        read_shards(planned())


def test_a_file_where_a_result_belongs_is_left_alone():
    Path("results").mkdir()
    Path("results/t").write_text("mine")
    with pytest.raises(VocabsmithError, match="results/t is a file"):
        planned()


def test_adding_a_file_counts_only_that_file():
    for name in "bcd":
        Path(f"data/{name}.txt").parent.mkdir(exist_ok=True)
        Path(f"data/{name}.txt").write_text(name)
    before = planned({"files": ["data"]})
    Path("data/a.txt").write_text("new")
    after = planned({"files": ["data"]})
    assert keys(before, "read_files", "count_words") < keys(after, "read_files", "count_words")
    (new,) = keys(after, "read_files") - keys(before, "read_files")
    assert [one.name for one in after.jobs[new].settings["sources"]] == ["data/a.txt"]
    Path("data/a.txt").unlink()
    assert planned({"files": ["data"]}).jobs.keys() == before.jobs.keys()


def test_content_decides_and_times_do_not(monkeypatch):
    monkeypatch.setattr("vocabsmith.pipeline.keys.fingerprints._SETTLED_NANOSECONDS", 0)
    before, status = planned(), Path("a.txt").stat()
    os.utime("a.txt", (1, 1))
    assert planned().jobs.keys() == before.jobs.keys()
    Path("a.txt").write_text("two document\n" * 100)
    os.utime("a.txt", (1, 1))
    assert Path("a.txt").stat().st_size == status.st_size
    assert not keys(planned(), "read_files", "count_words") & keys(
        before, "read_files", "count_words"
    )


def test_two_settings_that_swap_values_are_another_job():
    first, second = (
        planned(steps=[{"subset": {"size": a, "by": "random", "seed": b}}])
        for a, b in ((300, 400), (400, 300))
    )
    assert keys(first, "subset") != keys(second, "subset")
