"""The cache's rules, in real runs."""

import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers.corpus_files import as_jsonl
from helpers.families import prose, small_tokenizer
from helpers.flaky_server import FlakyServer, send
from helpers.runs import CHECKOUT, Project
from helpers.stand_in_hub import StandInHub, files_in
from helpers.tiny_models import edit_json
from vocabsmith.tokenizer.files import save_tokenizer

NOTHING = "Nothing to be done"


def config_with(size):
    steps = [{"subset": {"size": size}}, {"reorder": {"by": "frequency"}}]
    return {
        "corpora": {"text": {"files": ["text.jsonl"]}},
        "tokenizers": {
            "small": {"base": "base", "corpus": "text", "steps": steps},
            "listed": {"steps": [{"vocab": {"file": "list.txt"}}]},
        },
    }


def documents(texts):
    return as_jsonl([{"text": text} for text in texts]).encode()


def parquet_of(texts):
    pq.write_table(pa.table({"text": texts}), file := pa.BufferOutputStream())
    return file.getvalue().to_pybytes()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("caching"))
    save_tokenizer(small_tokenizer("byte-level"), project.folder / "base")
    project.write("text.jsonl", documents(prose()[:60]))
    project.write("list.txt", "up\ndown\n")
    project.run(config_with(400))
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "copy"))


def pending(project, config=None):
    """The rules that a run would execute."""
    shown = project.run(config or config_with(400), "--dry-run")
    stats = shown.partition("Job stats:")[2].partition("total")[0]
    return {line.split()[0] for line in stats.splitlines()[3:] if line.strip()}


def test_a_then_b_then_a(project):
    assert NOTHING in project.run(config_with(400))
    first, read = (
        project.outputs("small"),
        project.finished("read_files") | project.finished("count_words"),
    )
    project.run(config_with(500))
    assert project.json("small")["metrics"]["result"]["size"] == 500
    assert project.finished("read_files") | project.finished("count_words") == read
    stored = project.store()
    project.run(config_with(400))
    assert project.store() == stored and project.outputs("small") == first

    assert "subset" in project.vocabsmith("clean", "--configfile", "config.yaml", "--dry-run")
    assert project.store() == stored
    shown = project.vocabsmith("clean", "--configfile", "config.yaml")
    assert shown.index("frees") < shown.index("Removed")
    assert len(project.finished("subset")) == 1 and project.store().items() < stored.items()
    shutil.rmtree(project.folder / ".snakemake")
    assert NOTHING in project.run(config_with(400))


def test_edited_inputs_are_noticed_even_with_older_times(project):
    os.utime(project.write("list.txt", "down\nup\n"), (1, 1))
    assert "check_tokenizer" in (rules := pending(project)) and "subset" not in rules
    edit_json(project.folder / "base/tokenizer_config.json", model_max_length=7)
    assert "subset" in (rules := pending(project)) and "count_words" not in rules
    os.utime(project.write("text.jsonl", documents(prose()[1:61])), (1, 1))
    assert "count_words" in pending(project)


def test_a_change_to_a_stages_code_is_noticed(project, tmp_path):
    package = shutil.copytree(CHECKOUT / "workflow/vocabsmith", tmp_path / "code/vocabsmith")
    project.environment["PYTHONPATH"] = str(package.parent)
    for module in package.rglob("*.py"):
        text = module.read_text().replace('"""', '"""Reworded. ', 1)
        module.write_text(f"# A comment.\n\n{text}\n# Another.\n")
    assert not pending(project)
    with (package / "steps/subset/savings.py").open("a") as module:
        module.write("EDITED = True\n")
    assert "subset" in (rules := pending(project))
    assert not rules & {"read_files", "count_words", "merge_counts"}


def test_a_damaged_result_is_published_again_and_the_users_files_stay(project):
    before = project.outputs("small")
    project.write("results/small/tokenizer/tokenizer.json", "{}")
    notes = project.write("results/small/my notes.txt", "mine")
    weights = project.write("results/small/model/model.safetensors", "my own model")
    assert "now in results/small/edited-1/tokenizer" in project.run(config_with(400))
    assert project.outputs("small") == before
    assert (notes.read_text(), weights.read_text()) == ("mine", "my own model")
    assert (project.results / "small/edited-1/tokenizer/tokenizer.json").read_text() == "{}"


def test_a_linked_result_is_updated_and_the_users_index_is_kept(project, tmp_path):
    elsewhere = (project.results / "small").rename(tmp_path / "elsewhere")
    (project.results / "small").symlink_to(elsewhere)
    shutil.rmtree(elsewhere / "tokenizer")
    project.write("results/index.html", "mine")
    assert "now in results/edited-1/index.html" in project.run(config_with(400))
    assert (project.results / "small").is_symlink() and (elsewhere / "tokenizer").is_dir()
    assert (project.results / "edited-1/index.html").read_text() == "mine"


@pytest.mark.slow
def test_remote_sources_are_fetched_once_recorded_and_then_not_needed(project):
    with StandInHub() as hub, FlakyServer({"/more.jsonl": documents(prose()[60:80])}, []) as server:
        model = hub.publish("acme/base", files_in(project.folder / "base"), kind="model")
        data = hub.publish("acme/text", {"train.jsonl": documents(prose()[:60])})
        project.environment = hub.environment(project.folder / "hf")
        url = server.url("/more.jsonl").replace("://", "://me:hunter2@") + "?token=hunter2"
        config = {
            "corpora": {
                "hub": {"dataset": "acme/text", "limit": 30, "holdout": "web"},
                "web": {"files": [url]},
            },
            "tokenizers": {"remote": {"base": "acme/base", "corpus": "hub", "steps": []}},
        }
        shown = project.run(config)
        inputs = project.json("remote", "manifest.json")["inputs"]
        assert (inputs["base"]["commit"], inputs["corpora"]["hub"]["commit"]) == (model, data)
        sample = project.json("remote")["metrics"]["samples"]["hub"]
        assert (sample["training_documents"], sample["documents"]) == (30, 20)
        config["tokenizers"]["remote"]["steps"] = [{"subset": {"size": 300}}]
        assert not pending(project, config) & {"download_file", "stream_dataset", "count_words"}
    shutil.rmtree(project.folder / "hf")
    shown += project.run(config)
    assert f"acme/text stays at the recorded commit {data[:12]}" in shown
    assert project.json("remote")["metrics"]["result"]["size"] == 300
    written = [p for name in ("results", ".snakemake") for p in (project.folder / name).rglob("*")]
    assert "hunter2" not in shown
    assert not [path for path in written if path.is_file() and b"hunter2" in path.read_bytes()]
    config["corpora"]["hub"]["dataset"] = "acme/other"
    assert "The Hub cannot be reached" in project.run(config, succeeds=False)


@pytest.mark.slow
def test_a_broken_run_on_a_hub_dataset_fetches_only_what_is_missing(project, monkeypatch):
    files = {f"train-{n}.parquet": parquet_of(prose()[20 * n : 20 * n + 20]) for n in range(3)}
    config = config_with(400) | {"corpora": {"text": {"dataset": "acme/parts"}}}
    expected = project.outputs("small")
    with StandInHub() as hub:
        hub.publish("acme/parts", files)
        project.environment, answer = hub.environment(project.folder / "hf"), hub.answer
        with monkeypatch.context() as broken:
            broken.setattr(
                hub,
                "answer",
                lambda h, seen: send(h, 403) if "train-1" in seen.path else answer(h, seen),
            )
            assert "Reading text: train-1.parquet failed" in project.run(
                config, "-k", succeeds=False
            )
        hub.requests.clear()
        project.run(config)
        assert set(hub.downloads()) == {"train-1.parquet"}
    assert project.outputs("small") == expected
