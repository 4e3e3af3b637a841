"""A stranger remakes a result from its lock.yaml, and verifies one by its manifest."""

import errno
import hashlib
import json
import shutil
from pathlib import Path

import pytest
import yaml

from helpers.corpus_files import as_jsonl
from helpers.families import prose, small_tokenizer
from helpers.jobs import jobs_of, planned
from helpers.manual import example
from helpers.runs import CHECKOUT, Project
from helpers.stand_in_hub import StandInHub, files_in
from vocabsmith.cli import main
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.pipeline import publishing
from vocabsmith.pipeline.pins import locked_config, pins_of
from vocabsmith.pipeline.planning.plan import make_plan
from vocabsmith.tokenizer.files import save_tokenizer

ROWS = [{"text": text[:500]} for text in prose()[:60]]
CONFIG = {
    "corpora": {"c": {"files": "data/*.jsonl"}, "unused": {"files": "none"}},
    "tokenizers": {
        "cut": {"base": "base", "corpus": "c", "steps": [{"subset": {"size": [400]}}]},
        "last": {
            "base": "cut-400",
            "corpus": "c",
            "steps": ["reorder"],
            "tokenize": {"formats": "bin", "shuffle": 0},
        },
    },
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("lock"))
    save_tokenizer(small_tokenizer("byte-level"), project.folder / "base")
    config = json.loads((file := project.folder / "base/tokenizer_config.json").read_text())
    file.write_text(json.dumps(config | {"eos_token": "</s>"}))
    project.write("data/a.jsonl", as_jsonl(ROWS[:30]))
    project.write("data/b.jsonl", as_jsonl(ROWS[30:]))
    project.run(CONFIG)
    return project


@pytest.fixture
def lock(made, tmp_path, monkeypatch):
    """The lock, in a folder that has only the inputs."""
    monkeypatch.chdir(tmp_path)
    for name in ("data", "base"):
        shutil.copytree(made.folder / name, name)
    return yaml.safe_load((made.results / "last/lock.yaml").read_text())


def test_a_lock_remakes_the_same_bytes_though_a_glob_now_finds_more(made, lock, tmp_path):
    stranger = Project(tmp_path)
    stranger.write("data/c.jsonl", as_jsonl([{"text": "A later file"}]))
    stranger.run(lock)
    ours, theirs = (one.json("last", "manifest.json")["files"] for one in (made, stranger))
    assert {name for name in ours if ours[name] != theirs[name]} <= {"report.html", "report.json"}
    assert {"lock.yaml", "tokens/train.bin"} < ours.keys() and list(lock["corpora"]) == ["c"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _: Path("data/b.jsonl").write_text('"other"'), "data/b.jsonl has changed"),
        (lambda _: Path("data/b.jsonl").unlink(), "data/b.jsonl"),
        (lambda _: Path("base/chat_template.jinja").write_text("a"), "jinja of base is new"),
        (lambda lock: lock["pins"].update(tokenizers="0.1"), "made with tokenizers 0.1"),
    ],
)
def test_a_changed_input_is_named_before_any_job(lock, change, message):
    make_plan(validate(Config, lock))
    change(lock)
    with pytest.raises(VocabsmithError, match=message):
        make_plan(validate(Config, lock))


def test_every_steps_file_is_pinned_and_a_home_folder_is_not_named(lock, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "ab":
        Path(f"{name}.jinja").write_text(name + "{{ messages[0].content }}")
    steps = [{"special": {"chat_template": f"{name}.jinja"}} for name in "ab"]
    (job,) = jobs_of(planned({}, t={"base": "~/base", "steps": steps}), "write_report")
    pins = pins_of(*map(job.settings["planned"].get, ("inputs", "libraries")))
    assert pins.keys() > {"a.jinja", "b.jinja", "tokenizer.json of ~/base"}


@pytest.mark.slow
def test_a_lock_keeps_to_its_commits_when_the_hub_moves_on(made, tmp_path):
    entry = {"base": "acme/base", "corpus": "c", "steps": ["reorder"]}
    config = {"corpora": {"c": {"dataset": "acme/texts"}}, "tokenizers": {"t": entry}}
    with StandInHub() as hub:
        ours, theirs = (Project(tmp_path / n, hub.environment(tmp_path / f"hf{n}")) for n in "ab")
        hub.publish("acme/base", files_in(made.folder / "base"), kind="model")
        hub.publish("acme/texts", {"train.jsonl": as_jsonl(ROWS).encode()})
        ours.run(config)
        hub.publish("acme/base", files_in(made.results / "cut-400/tokenizer"), kind="model")
        hub.publish("acme/texts", {"train.jsonl": as_jsonl(ROWS[:9]).encode()})
        theirs.run(yaml.safe_load((ours.results / "t/lock.yaml").read_text()))
    assert ours.outputs("t") == theirs.outputs("t")


@pytest.mark.parametrize("name", [file.stem for file in CHECKOUT.glob("config/examples/*.yaml")])
def test_every_examples_entries_come_back_from_a_lock(name):
    config = validate(Config, example(name))
    files = {key: {"files": [{"path": "a"}]} for key in config.corpora}
    for result, entry in config.entries.items():
        text = yaml.safe_dump(locked_config(config, result, {"corpora": files}))
        assert validate(Config, yaml.safe_load(text)).entries[result] == entry


def test_the_manifest_has_the_hash_of_every_other_file(made):
    folder, manifest = made.results / "last", made.json("last", "manifest.json")
    files = {
        n: c for n, c in files_in(folder).items() if "/." not in f"/{n}" and n != "manifest.json"
    }
    assert manifest["files"] == {n: hashlib.sha256(c).hexdigest() for n, c in files.items()}


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda copy: (copy / "notes.txt").write_text("mine"), 0, "are as manifest.json says"),
        (lambda copy: (copy / "tokens/val.bin").write_text(""), 1, "tokens/val.bin has changed"),
        (lambda copy: shutil.rmtree(copy / "tokenizer"), 1, "tokenizer/tokenizer.json is missing"),
        (lambda copy: (copy / "tokenizer/a.json").touch(), 0, "a.json is not one of the published"),
        (lambda copy: (copy / "manifest.json").write_text("{}"), 1, "has no hashes"),
        (lambda copy: (copy / "manifest.json").unlink(), 1, "Name a result"),
    ],
)
def test_verify(made, tmp_path, capsys, change, status, message):
    change(copy := shutil.copytree(made.results / "last", tmp_path / "copy"))
    assert main(["verify", str(copy)]) == status
    assert message in "".join(capsys.readouterr())


def test_a_full_disk_leaves_the_earlier_result_whole(made, tmp_path, monkeypatch):
    copy = shutil.copytree(made.results / "last", tmp_path / "copy")
    items = {name: made.results / "cut-400" / name for name in ("tokenizer", "manifest.json")}

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for owner, name in (
        (shutil, "copyfile"),
        (publishing, "add_file_hashes"),
        (Path, "write_bytes"),
    ):
        with monkeypatch.context() as patch, pytest.raises(OSError):
            patch.setattr(owner, name, full)
            publishing.Published(copy).publish(items)
        assert main(["verify", str(copy)]) == 0
