"""What Snakemake's users expect of any workflow. The tests share one finished run."""

import base64
import hashlib
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from urllib.parse import unquote

import pandas
import pytest

from helpers.flaky_server import FlakyServer
from helpers.runs import CHECKOUT, Project
from vocabsmith.pipeline.store import Results

pytestmark = pytest.mark.slow

PASSWORD, TOKEN = "correct-horse", "battery-staple"
RESULTS = "my results"
HOST = """\
module vocabsmith:
    snakefile: {snakefile!r}
    config: config["vocabsmith"]
    {extra}

use rule * from vocabsmith as vocabsmith_*

rule measure:
    default_target: True
    input: rules.vocabsmith_all.input
    output: "size.txt"
    params: tokenizer="my results/tiny/tokenizer/tokenizer.json"
    shell: "wc -c < {{params.tokenizer:q}} > {{output}}"
"""
TEXT = b"".join(b"line %d of a short text\n" % number for number in range(300))


@pytest.fixture(scope="module")
def config():
    with FlakyServer({"/text.txt": TEXT}) as server:
        url = f"http://me:{PASSWORD}@{server.address}/text.txt?token={TOKEN}"
        yield {
            "results": RESULTS,
            "corpora": {"text": {"files": [url]}},
            "tokenizers": {"tiny": {"corpus": "text", "steps": [{"train": {"size": 280}}]}},
        }


@pytest.fixture(scope="module")
def finished(tmp_path_factory, config):
    project = Project(tmp_path_factory.mktemp("finished"))
    project.shown = project.run(config)
    return project


@pytest.fixture
def project(finished, tmp_path):
    """A copy keeps file times, so its run is finished too."""
    return Project(shutil.copytree(finished.folder, tmp_path / "a copy"))


def planned(console):
    """The rules in Snakemake's table of jobs."""
    table = console.partition("Job stats:")[2].partition("\ntotal")[0]
    return set(re.findall(r"^(\w+) +\d+$", table, re.MULTILINE))


def assert_no_secret(project, *texts):
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    assert any(".snakemake" in path.parts for path in files)
    contents = {path: path.read_bytes() for path in files if path.name != "config.yaml"}
    contents |= {number: text.encode() for number, text in enumerate(texts)}
    secrets = re.compile(f"{PASSWORD}|{TOKEN}".encode())
    assert not [where for where, content in contents.items() if secrets.search(content)]


def run_host(project, settings, *options, extra="", succeeds=True):
    project.write("Snakefile", HOST.format(snakefile=str(CHECKOUT / "Snakefile"), extra=extra))
    project.write("config.yaml", json.dumps({"vocabsmith": settings, "their_own": 1}))
    command = [sys.executable, "-m", "snakemake", "--configfile", "config.yaml", "--cores", "2"]
    return project.execute([*command, *options], succeeds=succeeds)


def test_a_rerun_has_nothing_to_do_and_logs_no_secret_from_the_command_line(project, config):
    shutil.rmtree(project.folder / ".snakemake")
    # File times say nothing, even in the worst order: inputs newest, and in the future.
    files = [path for path in (project.folder / RESULTS).rglob("*") if path.is_file()]
    for age, file in enumerate(sorted(files, key=lambda path: path.stat().st_mtime_ns)):
        os.utime(file, (time.time() + 600 - 60 * age,) * 2)
    times = {file: file.stat().st_mtime_ns for file in files}
    console = project.run(config, "--config", f"corpora={json.dumps(config['corpora'])}")
    assert "Nothing to be done" in console
    assert {file: file.stat().st_mtime_ns for file in files} == times
    assert "/text.txt" in project.log()
    assert_no_secret(project, console)


def test_the_report_holds_every_page_and_no_secret(project, config):
    console = project.run(config, "--report", "report.zip")
    assert "Missing metadata" not in console
    with zipfile.ZipFile(project.folder / "report.zip") as archive:
        contents = [archive.read(name) for name in archive.namelist()]
    for page in ("index.html", "tiny/report.html"):
        assert (project.folder / RESULTS / page).read_bytes() in contents
    texts = [content.decode(errors="replace") for content in contents]
    embedded = re.findall(r"base64,([A-Za-z0-9+/]+=*)", unquote("\n".join(texts)))
    texts += [base64.b64decode(f"{data}==").decode(errors="replace") for data in embedded]
    assert_no_secret(project, console, *texts)


def test_a_heavy_rule_has_a_benchmark_of_the_process_that_did_the_work(finished):
    (file,) = (finished.folder / RESULTS / ".logs/train").glob("*.tsv")
    # The command that hands a job to a worker takes a tenth of this.
    assert pandas.read_csv(file, sep="\t")["max_rss"][0] > 60


def test_a_published_folder_has_nothing_of_snakemakes(finished):
    names = {file.name for file in (finished.folder / RESULTS / "tiny/tokenizer").iterdir()}
    assert names == {"tokenizer.json", "tokenizer_config.json"}


@pytest.mark.parametrize("option", ["--lint", "--list-rules"])
def test_the_rules_are_listed_and_pass_the_linter_without_any_input(tmp_path, config, option):
    unreadable = {**config, "corpora": {"text": {"files": ["nowhere.txt"]}}}
    console = Project(tmp_path).run(unreadable, option)
    assert ("good condition" if option == "--lint" else "subset") in console
    assert not (tmp_path / RESULTS).exists()


def test_without_the_package_the_snakefile_says_how_to_install_it(tmp_path, config):
    project = Project(tmp_path)
    # The package and its plugin are on the path through the checkout's folder of this name.
    hiding = "import sys; sys.path[:] = [p for p in sys.path if not p.endswith('/workflow')]"
    project.environment["PYTHONPATH"] = str(project.write("hook/sitecustomize.py", hiding).parent)
    assert f'-m pip install "{CHECKOUT}"' in project.run(config, succeeds=False)


def test_a_run_prints_little_and_its_log_has_everything(finished, project, config):
    # On a slow machine, the jobs that run are named now and then.
    shown = re.sub(r".* jobs done in .*\n(  .*\n)*", "", finished.shown)
    assert len(shown.splitlines()) < 15 and "tiny  passed" in shown
    assert "Training tiny" in finished.log() and "Training" not in shown
    assert "Job stats" in project.run(config, "--verbose", "-R", "conclude")


def test_a_terminal_shows_what_is_running(project, config):
    reader, terminal = pty.openpty()
    command, shown = project.command(config, "-R", "write_report"), b""
    environment = {**project.environment, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, cwd=project.folder, stderr=terminal, env=environment) as run:
        os.close(terminal)
        with suppress(OSError):
            while block := os.read(reader, 4096):
                shown += block
    assert (
        run.returncode == 0 and b"Writing the report of tiny" in shown and b"Job stats" not in shown
    )
    assert shown.rindex(b"jobs done") < shown.index(b"tiny  passed")


def test_a_second_run_on_the_same_results_is_told_of_the_lock(project, config, tmp_path):
    other = Project(tmp_path / "other")
    shared = {**config, "results": str(project.folder / RESULTS)}
    Results(project.folder / RESULTS).lock("other work")
    assert "Another run has locked" in other.run(shared, succeeds=False)
    assert "write_report" in other.run(shared, "--dry-run")
    # Finished results can be used meanwhile.
    assert "Nothing to be done" in project.run(config)


def test_an_override_plans_only_what_it_changes_and_a_dry_run_leaves_results(project, config):
    steps = "tokenizers={tiny: {steps: [{train: {size: 270}}]}}"
    published = sorted((project.folder / RESULTS / "tiny").rglob("*"))
    rules = planned(project.run(config, "--dry-run", "--config", steps))
    assert "train" in rules and not rules & {"download_file", "read_files", "count_words"}
    assert sorted((project.folder / RESULTS / "tiny").rglob("*")) == published


def test_forceall_plans_everything(project, config):
    rules = planned(project.run(config, "--dry-run", "--forceall"))
    assert rules >= {"download_file", "count_words", "train", "publish_result", "conclude"}


def test_unlock_removes_a_lock(project, config):
    lock = project.write(".snakemake/locks/0.output.lock", "anything\n")
    project.run(config, "--unlock")
    assert not lock.exists()


def test_another_workflow_uses_it_as_a_module(project, config):
    shutil.rmtree(project.folder / RESULTS / "tiny")
    # What is missing further down must still be made when a finished job is forced.
    console = run_host(project, config, "-R", "vocabsmith_write_index")
    closing = {"publish_result", "require_pass", "conclude", "published_file", "published_folder"}
    assert planned(console) == {"measure", *(f"vocabsmith_{r}" for r in ("write_index", *closing))}
    assert "Warning" not in console
    tokenizer = project.folder / RESULTS / "tiny/tokenizer/tokenizer.json"
    assert int((project.folder / "size.txt").read_text()) == tokenizer.stat().st_size
    assert "Nothing to be done" in run_host(project, config)
    assert_no_secret(project, console)


def test_a_module_prefix_is_refused(project, config):
    console = run_host(project, config, extra='prefix: "elsewhere"', succeeds=False)
    assert "`prefix`" in console and "set `results`" in console


def test_the_manifest_has_the_hash_of_a_download(finished):
    manifest = json.loads((finished.folder / RESULTS / "tiny/manifest.json").read_bytes())
    (file,) = manifest["inputs"]["corpora"]["text"]["files"]
    assert file["sha256"] == hashlib.sha256(TEXT).hexdigest()
