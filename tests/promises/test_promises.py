"""What was written against release 0.1.0 still works, and what was stored with it still opens.

`released/` is a user's folder, with made-up text. Release 0.1.0 (commit ad60df5) made `results/`
from `config.yaml`, `program.json` by `python program.py out`, and `rules.txt` by `--list-rules`.
The cache, the logs and the sweep's two report pages were left out for their size, and
`my-notes.txt` was added. Never make these files again: a difference is a broken promise.
"""

import json
import shutil
import sys
from pathlib import Path

import datasets
import pandas as pd
import pytest
from transformers import AutoTokenizer

from helpers.runs import CHECKOUT, Project

RELEASED = Project(Path(__file__).parent / "released")
NAMES = ["trained-280", "trained-330", "edited", "listed"]
VOCABSMITH = [sys.executable, "-m", "vocabsmith"]


# The changelog's steps to the old ids.
UPGRADE = {
    "config.yaml": {
        "files: stories.txt,": "files: stories.txt, document: line,",
        "size: [280, 330]": "size: [280, 330], split: gpt2, min_documents: 1",
        "add: 8,": "add: 8, min_documents: 1,",
    },
    "program.py": {
        'Path("stories.txt"),': 'vocabsmith.read(Path("stories.txt"), document="line"),',
        "stories.read_text": 'Path("stories.txt").read_text',
    },
}


def copy_in(folder, upgrade=UPGRADE):
    project = Project(shutil.copytree(RELEASED.folder, folder / "project"))
    for name, changes in upgrade.items():
        text = (project.folder / name).read_text()
        for old, new in changes.items():
            text = text.replace(old, new)
        project.write(name, text)
    return project


@pytest.fixture(scope="module")
def rerun(tmp_path_factory):
    """The released config, run over its released results, with one entry that builds on them."""
    project = copy_in(tmp_path_factory.mktemp("rerun"))
    shutil.copytree(project.results / "edited", project.folder / "stored")
    project.write("more.yaml", "tokenizers: {later: {base: stored/tokenizer, corpus: both}}")
    configs = ["--configfile", "config.yaml", "more.yaml"]
    project.execute([*VOCABSMITH, "run", "--cores", "2", *configs])
    return project


def leaves(value, path=""):
    """Each value by its path. Items with a name go by that, so that more may come between."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = {item.get("name", position): item for position, item in enumerate(value)}
    if not isinstance(value, dict):
        return {path: value}
    below = (leaves(item, f"{path}/{key}") for key, item in value.items())
    return {path: "an object"} | {key: leaf for found in below for key, leaf in found.items()}


def rows_in(project):
    return datasets.load_from_disk(project.results / "edited/datasets/train").to_dict()


def test_the_config_gives_the_same_tokenizers_and_tables(rerun):
    for name in NAMES:
        file = f"{name}/tokenizer/tokenizer.json"
        assert (rerun.results / file).stat().st_mtime > (RELEASED.results / file).stat().st_mtime
        assert RELEASED.outputs(name).items() <= rerun.outputs(name).items(), name
    assert rows_in(rerun) == rows_in(RELEASED)


@pytest.mark.slow
def test_the_unchanged_config_runs_and_keeps_the_results_whose_ids_it_changes(tmp_path):
    project = copy_in(tmp_path, {})
    shown = project.execute([*VOCABSMITH, "run", "--cores", "2", "--configfile", "config.yaml"])
    for name in NAMES[:3]:
        assert f"the earlier result is kept in results/{name}/before-upgrade-1" in shown
        assert project.outputs(f"{name}/before-upgrade-1") == RELEASED.outputs(name)
        assert project.outputs(name) != RELEASED.outputs(name)
    assert not list(project.results.glob("listed/before*"))


def test_reports_and_manifests_keep_their_keys(rerun):
    for name in NAMES:
        for file in ("report.json", "manifest.json"):
            before, after = leaves(RELEASED.json(name, file)), leaves(rerun.json(name, file))
            # torch is listed only where it is installed.
            assert before.keys() - after.keys() <= {"/libraries/torch"}, (name, file)
        assert rerun.json(name)["passed"] is True


def test_a_rerun_loses_no_file_and_takes_none_for_edited(rerun):
    for path in RELEASED.results.rglob("[!.]*"):
        assert (rerun.results / path.relative_to(RELEASED.results)).exists()
    notes = "edited/my-notes.txt"
    assert (rerun.results / notes).read_bytes() == (RELEASED.results / notes).read_bytes()
    for aside in ("edited-1", "previous", "OUTDATED.txt", "before-upgrade-1"):
        assert not list(rerun.results.glob(f"*/{aside}"))


def test_a_stored_result_is_a_base(rerun):
    assert rerun.table("later", "frequencies") == RELEASED.table("edited", "frequencies")
    id_map = rerun.table("later", "id_map")
    assert id_map["base_id"] == id_map["id"]


def test_rules_keep_their_names(tmp_path):
    command = [sys.executable, "-m", "snakemake", "-s", CHECKOUT / "Snakefile", "--list-rules"]
    shown = copy_in(tmp_path).execute([*command, "--configfile", "config.yaml"])
    released = (RELEASED.folder / "rules.txt").read_text().split()
    assert set(released) <= {line.split()[0] for line in shown.splitlines() if line.strip()}


def test_commands_keep_their_flags(rerun):
    said = json.loads((RELEASED.folder / "program.json").read_bytes())["edited"]
    text = said["tokenization"]["decoded"]
    options = ["--revision", "main", "--text", text, "--json"]
    shown = rerun.execute([*VOCABSMITH, "inspect", "stored/tokenizer", *options])
    found = json.JSONDecoder().raw_decode(shown, shown.index("{"))[0]
    assert found["summary"].keys() >= said["summary"].keys()
    assert (found["faults"], found["warnings"], found["tokenization"]["decoded"]) == ([], [], text)
    for flags in (["--dry-run", "--yes"], ["-n", "-y"]):
        rerun.execute([*VOCABSMITH, "clean", "--configfile", "config.yaml", *flags])
    rerun.execute([*VOCABSMITH, "init", "fresh"])
    assert (rerun.folder / "fresh/config/config.yaml").is_file()
    assert rerun.execute([*VOCABSMITH, "--version"])[0].isdigit()


def test_the_python_program_gets_the_same_answers(tmp_path):
    shown = copy_in(tmp_path).execute([sys.executable, "program.py", "out"])
    before = leaves(json.loads((RELEASED.folder / "program.json").read_bytes()))
    after = leaves(json.loads(shown.splitlines()[-1]))
    # More notes may be given, so their number is no promise.
    promised = [path for path in before if not path.endswith("/notes")]
    assert {path: after.get(path) for path in promised} == {path: before[path] for path in promised}
    assert before.keys() <= after.keys()


@pytest.mark.parametrize("name", NAMES)
def test_stored_tokenizers_and_tables_open(name):
    tokenizer = AutoTokenizer.from_pretrained(RELEASED.results / name / "tokenizer")
    for file in ("frequencies", "id_map", "reasons"):
        table = pd.read_feather(RELEASED.results / name / f"{file}.arrow")
        assert list(table["id"]) == list(range(len(tokenizer)))
        if "token" in table:
            assert list(table["token"]) == tokenizer.convert_ids_to_tokens(list(table["id"]))


def test_a_stored_dataset_opens_and_holds_its_text():
    tokenizer = AutoTokenizer.from_pretrained(RELEASED.results / "edited/tokenizer")
    texts = (RELEASED.folder / "stories.txt").read_text(encoding="utf-8").splitlines()
    assert tokenizer.batch_decode(rows_in(RELEASED)["input_ids"]) == texts[:6]
