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

from helpers.corpus_files import as_jsonl
from helpers.families import prose, small_tokenizer
from helpers.runs import Project
from vocabsmith.pipeline.publishing import Published
from vocabsmith.pipeline.store import DamagedFile, Results, digest, verified
from vocabsmith.tokenizer.files import save_tokenizer

pytestmark = pytest.mark.slow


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
            project.command(config, "--printshellcmds"),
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
    assert len(project.finished("count_words")) > 2
    assert project.outputs("small") == clean.outputs("small") and inputs_of(project) == before


def test_a_damaged_file_is_named_and_then_rebuilt(clean, project):
    (words,) = project.results.glob(".store/merge_counts/*/words/words.arrow")
    content = bytearray(words.read_bytes())
    content[len(content) // 2] ^= 1
    words.write_bytes(content)
    for rule in ("subset", "reorder", "write_report"):
        shutil.rmtree(project.results / ".store" / rule)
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
    notes = project.write("results/small/previous/notes.txt", "mine")
    project.run(config_with())
    assert project.outputs("small") == clean.outputs("small")
    assert not (project.results / "small/OUTDATED.txt").exists()
    assert list(notes.parent.iterdir()) == [notes]


def test_a_failing_job_says_why_and_where_an_edited_tokenizer_went(project):
    project.write("results/small/tokenizer/tokenizer.json", "edited")
    project.write("data/late.jsonl", '{"text": "fine"}\n' * 200_000 + "not JSON\n")
    shown = project.run(config_with(), succeeds=False)
    assert "late.jsonl, line 200001" in shown and "now in results/small/edited-1/tokenizer" in shown
    assert (project.results / "small/edited-1/tokenizer/tokenizer.json").read_text() == "edited"
    assert "CalledProcessError" not in shown and len(shown.splitlines()) < 20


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


@pytest.mark.parametrize("victim", ["a", "inner/b", "checksums.json"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("{}")])
def test_any_harm_to_a_stored_folder_is_found(tmp_path, victim, harm):
    with Results(tmp_path).building(stored := tmp_path / digest(0)) as folder:
        (folder / "inner").mkdir()
        for name in ("a", "inner/b"):
            (folder / name).write_text(name)
    assert verified(stored / "inner/b").read_text() == "inner/b"
    harm(stored / victim)
    with pytest.raises(DamagedFile, match=victim):
        verified(stored)
    assert not stored.exists()


def test_publishing_that_fails_half_way_leaves_the_old_result(clean, project, monkeypatch):
    def no_room(source, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", no_room)
    items = {"tokenizer": project.folder / "base"}
    with pytest.raises(OSError, match="No space"):
        Published(project.results / "small").publish(items)
    assert project.outputs("small") == clean.outputs("small")


def test_a_killed_job_gets_one_line(project):
    # Python runs this at the start of every process.
    kill = "import os, sys\nif '/check_tokenizer/' in sys.orig_argv[-1]: os.kill(os.getpid(), 9)"
    project.environment["PYTHONPATH"] = str(project.write("hooks/sitecustomize.py", kill).parent)
    shown = project.run(config_with(), "-R", "check_tokenizer", succeeds=False)
    assert "Checking small was interrupted or killed" in shown and "illustrations" not in shown
