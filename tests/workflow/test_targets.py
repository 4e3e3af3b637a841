"""Published paths as targets, on the command line and as inputs of someone else's rules."""

import json
import shutil
import sys

import pytest

from helpers.runs import CHECKOUT, Project
from vocabsmith.pipeline.store import LISTING

pytestmark = pytest.mark.slow

HOST = f"""\
module vocabsmith:
    snakefile: {str(CHECKOUT / "Snakefile")!r}
    config: config

use rule * from vocabsmith as vocabsmith_*

rule copy_file:
    input: "results/small/tokenizer/tokenizer.json"
    output: "from_file.json"
    shell: "cp {{input}} {{output}}"

rule their_own:
    output: "results/{{name}}/extra.json"
    shell: "echo theirs > {{output}}"

rule copy_from_folder:
    input: "results/small/tokenizer"
    output: "from_folder.json"
    shell: "cp {{input}}/tokenizer.json {{output}}"
"""
COPIES = ("from_file.json", "from_folder.json")


def config_with(size):
    steps = [{"vocab": {"file": "list.txt"}}, {"subset": {"size": size, "by": "random"}}]
    return {"tokenizers": {"small": {"steps": steps}, "other": {"steps": steps[:1]}}}


def run_host(project, config, *options, succeeds=True):
    project.write("config.yaml", json.dumps(config))
    command = [
        sys.executable,
        "-m",
        "snakemake",
        *COPIES,
        *options,
        "-c2",
        "--configfile",
        "config.yaml",
    ]
    return project.execute(command, succeeds=succeeds)


def sizes(project):
    specs = (json.loads((project.folder / name).read_bytes()) for name in COPIES)
    return [len(spec["model"]["vocab"]) for spec in specs]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("targets"))
    project.write("list.txt", "C\nl\nCl\nO\nN\n")
    project.write("Snakefile", HOST)
    project.shown = project.run(config_with(5), "--", "results/small/tokenizer/tokenizer.json")
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "copy"))


def test_one_file_builds_its_result_alone(finished):
    assert "small  passed  5 tokens" in finished.shown
    assert [path.name for path in finished.results.glob("[!.]*")] == ["small"]


def test_every_published_path_is_a_target(finished):
    paths = [finished.results / "small", *finished.results.glob("small/**/[!.]*")]
    targets = [str(path.relative_to(finished.folder)) for path in paths]
    assert len(targets) == 11
    assert "Nothing to be done" in finished.run(config_with(5), "--dry-run", "--", *targets)
    shown = finished.run(config_with(6), "--dry-run", "--", *targets, "results/index.html")
    assert shown.count("rule published_") == 12 and "Subsetting small" in shown


def test_a_users_rules_follow_the_config_there_and_back(project):
    for size in (5, 6, 5):
        shutil.rmtree(project.folder / ".snakemake")
        run_host(project, config_with(size))
        assert sizes(project) == [size, size]
    project.run(config_with(6), "--dry-run")
    assert "Nothing to be done" in run_host(project, config_with(5))
    # Published by another run, which knows nothing of the user's rules.
    project.run(config_with(6), "--", "results/small/report.html")
    run_host(project, config_with(6))
    assert sizes(project) == [6, 6]


def test_a_users_rules_never_see_an_edited_or_a_failed_result(project):
    project.write("results/small/tokenizer/tokenizer.json", "{}")
    run_host(project, config_with(5))
    failing = config_with(6)
    failing["tokenizers"]["small"]["steps"][0]["vocab"] |= {"split": "regex", "pattern": "."}
    for _ in range(2):
        shown = run_host(project, failing, succeeds=False)
        assert "Not published, because a check failed: small" in shown and sizes(project) == [5, 5]
    assert "FAILED" in project.run(failing, "--", "results/small/report.html", succeeds=False)
    assert (project.results / "small/report.html").exists()


def test_a_misspelt_path_is_not_made_up(project):
    for path in ("results/small/tokenizer/vocab", "results/small/tokenizer/vocab.json"):
        project.run(config_with(6), "--latency-wait", "0", "--", path, succeeds=False)
        assert not (project.folder / path).exists()
    shown = project.run(config_with(5), "--", "results/small/tokenzier", succeeds=False)
    assert "does not publish tokenzier. It publishes frequencies.arrow" in shown


def test_what_only_an_earlier_config_published_is_no_input(project):
    listing = project.results / "small" / LISTING
    earlier = {"tokens/train.bin": [[0, 0], "0"]}
    listing.write_text(json.dumps(json.loads(listing.read_bytes()) | earlier))
    project.write("results/small/tokens/train.bin", "old ids")
    shown = run_host(project, config_with(6), "results/small/tokens", succeeds=False)
    assert "With this config, small does not publish tokens" in shown


def test_a_run_of_its_own_does_not_start_a_users_rules_again(project):
    run_host(project, config_with(6))
    project.run(config_with(6))
    assert "Nothing to be done" in run_host(project, config_with(6))


def test_the_summary_has_what_is_published_and_whether_it_is_up_to_date(project):
    def summary(size):
        rows = (
            line.split("\t") for line in project.run(config_with(size), "--summary").split("\n")
        )
        return {row[0]: row[4:] for row in rows}

    found = summary(5)
    assert found["results/small/tokenizer"] == ["ok", "no update"]
    assert found["results/other/report.json"] == ["missing", "update pending"]
    assert summary(6)["results/small/tokenizer"][1] == "update pending"


def test_deleting_all_output_spares_what_the_user_added_or_changed(project):
    names = ("notes.txt", "tokenizer/notes", "report.html")
    files = [project.write(f"results/small/{name}", "mine") for name in names]
    shown = project.run(
        config_with(5), "--delete-all-output", "--", "results/small", succeeds=False
    )
    assert "results/small has something of your own" in shown
    project.run(config_with(5), "--delete-all-output")
    assert [file.read_text() for file in files] == ["mine"] * 3
    left = {path.name for path in project.results.glob("small/[!.]*")}
    assert left == {"notes.txt", "tokenizer", "report.html"}
    assert not list(project.results.glob(".store/subset/*/tokenizer"))


def test_a_users_own_rule_and_file_in_a_result_are_left_alone(project):
    notes, theirs = (
        project.write("results/small/tokenizer/notes", "mine"),
        "results/small/extra.json",
    )
    run_host(project, config_with(5), theirs, "--force")
    assert (project.folder / theirs).read_text() == "theirs\n" and sizes(project) == [5, 5]
    assert "Nothing to be done" in project.run(config_with(5), "--", "results/small")
    assert notes.read_text() == "mine"
