"""Whatever interrupts a run, the next one gives the bytes of a clean one."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest

from corpus_files import as_jsonl
from families import prose, small_tokenizer
from runs import Project
from vocabsmith.cache import publishing
from vocabsmith.cache.entry import DamagedEntry, Stored, building
from vocabsmith.cache.folders import Results
from vocabsmith.tokenizer.saving import save_tokenizer


def config_with(size=400, **corpus):
    steps = [{"subset": {"size": size}}, "reorder"]
    return {
        "corpora": {"text": {"files": ["data"], **corpus}},
        "tokenizers": {"small": {"base": "base", "corpus": "text", "steps": steps}},
    }


def inputs_of(project):
    files = [*project.folder.glob("data/*"), *project.folder.glob("base/*")]
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("faults"))
    save_tokenizer(small_tokenizer("byte-level"), project.folder / "base")
    for part in range(2):
        project.write(f"data/{part}.jsonl", as_jsonl([{"text": t} for t in prose()[part:80:2]]))
    project.run(config_with(), cores=1)
    return project


@pytest.fixture
def project(clean, tmp_path):
    return Project(shutil.copytree(clean.folder, tmp_path / "copy"))


def test_killed_in_each_stage_and_sharded_otherwise(clean, project):
    shutil.rmtree(project.results)
    before, config = inputs_of(project), config_with(shard_mb=0.05)
    for title in ("Reading text", "Counting words", "Subsetting", "Checking", "Publishing"):
        with subprocess.Popen(
            project.command(config),
            cwd=project.folder,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as run:
            assert any(f": {title}" in line for line in run.stderr), title
            time.sleep(0.02 if title == "Publishing" else 0.25)
            os.killpg(run.pid, signal.SIGKILL)
        shutil.rmtree(project.folder / ".snakemake/locks")
    project.run(config)
    assert len(project.entries("count")) > 2
    assert project.outputs("small") == clean.outputs("small") and inputs_of(project) == before


def test_a_damaged_file_is_named_and_then_rebuilt(clean, project):
    (words,) = project.results.glob(".store/merge/*/words.arrow")
    content = bytearray(words.read_bytes())
    content[len(content) // 2] ^= 1
    words.write_bytes(content)
    for stage in ("subset", "reorder", "report"):
        shutil.rmtree(project.results / ".store" / stage)
    shutil.rmtree(project.results / "small")
    shown = project.run(config_with(), succeeds=False)
    assert str(words.relative_to(project.folder)) in shown and "run the same command again" in shown
    project.run(config_with())
    assert project.outputs("small") == clean.outputs("small")


def test_after_a_full_disk_the_old_result_is_whole_and_cannot_be_mistaken(clean, project):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    command = project.command(config_with(holdout=0.5))
    assert "no room left" in project.execute(command, succeeds=False, preexec_fn=fill_the_disk)
    assert {path.name for path in project.results.glob("small/*")} == {"OUTDATED.txt", "previous"}
    assert project.outputs("small/previous") == clean.outputs("small")
    assert not (project.results / "index.html").exists()
    project.run(config_with())
    assert project.outputs("small") == clean.outputs("small")
    assert not {"OUTDATED.txt", "previous"} & {
        path.name for path in project.results.glob("small/*")
    }


def test_a_failed_check_is_reported_and_not_published(clean, project):
    # A subset of this base keeps no piece that spells "ж": it has the letter only inside a word.
    base = small_tokenizer("wordpiece")
    save_tokenizer(replace(base, tokens=(*base.tokens, "жж")), project.folder / "lossy")
    project.write("held out.txt", "the жж\n")
    config = config_with(holdout="other")
    config["corpora"]["other"] = {"files": ["held out.txt"]}
    config["tokenizers"]["small"] |= {"base": "lossy", "steps": [{"subset": {"size": 450}}]}
    for _ in range(2):
        shown = project.run(config, succeeds=False)
        assert "new_unknowns" in shown and "Not published, because a check failed: small" in shown
    report = project.json("small")
    (failed,) = (check for check in report["checks"] if not check["passed"])
    assert report["passed"] is False and failed["example"] == "жж"
    assert "жж" in (project.results / "small/report.html").read_text()
    assert (project.results / "index.html").exists()
    assert not (project.results / "small/tokenizer").exists()
    assert project.outputs("small/previous") == clean.outputs("small")


@pytest.mark.parametrize("victim", ["a", "inner/b", "seal.json"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("{}")])
def test_any_harm_to_an_entry_is_found(tmp_path, victim, harm):
    seal = tmp_path / "entry/seal.json"
    with building(Results(tmp_path), seal) as folder:
        (folder / "inner").mkdir()
        for name in ("a", "inner/b"):
            (folder / name).write_text(name)
    assert Stored(seal).path("inner/b").read_text() == "inner/b"
    harm(seal.parent / victim)
    with pytest.raises(DamagedEntry, match=victim):
        Stored(seal).path()
    assert not seal.exists()


def test_publishing_that_fails_half_way_leaves_the_old_result(clean, project, monkeypatch):
    def no_room(source, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", no_room)
    items = {"tokenizer": project.folder / "base"}
    with pytest.raises(OSError, match="No space"):
        marker = project.results / "small/.published-new"
        publishing.publish(Results(project.results), marker, items, passed=True)
    assert project.outputs("small") == clean.outputs("small")
