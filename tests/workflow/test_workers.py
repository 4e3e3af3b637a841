"""A local run's jobs share a few processes, and end with the command that asked for them."""

import os
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from helpers.corpus_files import as_jsonl
from helpers.families import prose, small_tokenizer
from helpers.flaky_server import FlakyServer
from helpers.runs import Project
from vocabsmith.tokenizer.files import save_tokenizer

CONFIG = {
    "corpora": {"text": {"files": ["text.jsonl"]}},
    "tokenizers": {
        "small": {"base": "base", "corpus": "text", "steps": [{"subset": {"size": 400}}]}
    },
}
# Each job notes its process, and then does what the test asks.
HOOK = """
import os, sys, time

def note(event, arguments):
    if event == "open" and "/.logs/" in str(arguments[0]) and arguments[1] == "w":
        rule = str(arguments[0]).split("/")[-2]
        with open("processes.txt", "a") as file:
            print(rule, os.getpid(), file=file)
        if rule == "subset":
            {}

if "snakemake" not in sys.orig_argv:
    sys.addaudithook(note)
"""


def project_in(folder, at_subset="pass"):
    project = Project(folder)
    save_tokenizer(small_tokenizer("byte-level"), folder / "base")
    project.write("text.jsonl", as_jsonl([{"text": text} for text in prose()[:60]]))
    hook = project.write("hooks/sitecustomize.py", HOOK.format(at_subset))
    paths = [str(hook.parent), project.environment.get("PYTHONPATH")]
    project.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    project.write("processes.txt", "")
    return project


def processes(project):
    lines = (project.folder / "processes.txt").read_text().splitlines()
    return {rule: int(number) for rule, number in map(str.split, lines)}


@pytest.mark.slow
def test_jobs_share_a_process_and_give_what_their_own_would(tmp_path):
    shared, apart = project_in(tmp_path / "shared"), project_in(tmp_path / "apart")
    # No socket can have so long a path.
    apart.environment["TMPDIR"] = str(apart.write(f"{'long' * 30}/file", "").parent)
    with FlakyServer({"/more.txt": b"More text."}) as server:
        config = CONFIG | {"corpora": {"text": {"files": ["text.jsonl", server.url("/more.txt")]}}}
        for project in (shared, apart):
            project.run(config, cores=1)
    assert shared.outputs("small") == apart.outputs("small")
    assert shared.json("small") == apart.json("small")
    assert processes(shared)["count_words"] == processes(shared)["write_report"]
    # A forked process cannot safely use the network on macOS.
    assert list(processes(shared).values()).count(processes(shared)["download_file"]) == 1
    assert len(set(processes(apart).values())) == len(processes(apart)) > 5
    assert not any(map(psutil.pid_exists, processes(shared).values()))


def test_a_worker_that_is_killed_fails_only_its_job(tmp_path):
    project = project_in(tmp_path, "os.kill(os.getpid(), 9)")
    assert "was interrupted or killed" in project.run(CONFIG, succeeds=False)
    assert project.finished("count_tokens") and not project.finished("subset")


def test_a_job_stops_when_its_command_is_killed(tmp_path):
    project = project_in(tmp_path, "time.sleep(600)")
    options = {"cwd": tmp_path, "env": project.environment, "stderr": subprocess.DEVNULL}
    with psutil.Popen(project.command(CONFIG), **options) as run:
        while "subset" not in processes(project):
            if run.poll() is not None:
                pytest.fail("the run ended early")
            time.sleep(0.1)
        for child in run.children(recursive=True):
            # Another job may end meanwhile.
            with suppress(psutil.NoSuchProcess):
                if "/.logs/subset/" in "".join(child.cmdline()[-1:]):
                    child.kill()
        assert run.wait(120) and not psutil.pid_exists(processes(project)["subset"])
