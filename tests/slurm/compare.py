"""One sharded config, run through SLURM and locally. Started by ./run: compare.py FOLDER"""

import json
import random
import re
import subprocess
import sys
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from helpers.flaky_server import FlakyServer
from helpers.runs import CHECKOUT, Project

# The test cluster keeps no accounts, and has no other users to spare from polling.
OVERRIDES = (
    *("--slurm-no-account", "--slurm-status-command", "squeue"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"),
)
LOCAL_RULES = ("download_file", "write_index", "publish_result", "conclude")
Submission = namedtuple("Submission", "state cpus memory time_limit rules")


def text(seed):
    chance = random.Random(seed)
    syllables = [start + end for start in "bdklmnpstž" for end in ("a", "e", "io", "ün")]

    def word():
        return "".join(chance.choices(syllables, range(40, 0, -1), k=chance.randint(1, 3)))

    return "".join(" ".join(word() for _ in range(12)) + ".\n" for _ in range(300))


def prepare(folder):
    project = Project(folder)
    for number in range(2):
        project.write(f"my text/{number}.txt", text(number))
    return project


def config(url, shard_mb):
    steps = [{"train": {"algorithm": "bpe", "size": 600}}, {"subset": {"size": 400}}]
    return {
        "corpora": {"text": {"files": ["my text/*.txt", url], "shard_mb": shard_mb}},
        "tokenizers": {
            "small": {"corpus": "text", "steps": [*steps, {"reorder": {"by": "frequency"}}]}
        },
    }


def run_on_cluster(project, settings, *, succeeds=True):
    project.write("config.yaml", json.dumps(settings))
    command = [sys.executable, "-m", "snakemake", "-s", CHECKOUT / "Snakefile", *OVERRIDES]
    command += ["--configfile", "config.yaml", "--profile", CHECKOUT / "profiles/slurm"]
    try:
        return project.execute(command, succeeds=succeeds)
    except AssertionError:
        for log in project.folder.glob(".snakemake/slurm_logs/**/*.log"):
            print(f"==> {log}\n{log.read_text()[-3000:]}")
        raise


def submissions(console):
    """SLURM's own record of a run."""
    name = re.search(r"SLURM run ID: (\S+)", console)[1]
    command = ["squeue", "--noheader", "--states=all", "--sort=i", "--format=%T %C %m %l %k"]
    lines = subprocess.check_output([*command, "--name", name], text=True).splitlines()
    print("SLURM ran (state, CPUs, memory, time limit, rules):", *lines, sep="\n    ")
    return [Submission(*line.split()) for line in lines]


def run_with_a_bad_file(project):
    """The fault lies too deep in the file for planning to see it."""
    project.write("bad.jsonl", '{"text": "fine"}\n' * 600_000 + "not JSON\n")
    corpus = {"files": ["bad.jsonl"]}
    entry = {"corpus": "text", "steps": [{"train": {"size": 300}}]}
    settings = {"corpora": {"text": corpus}, "tokenizers": {"lost": entry}}
    return run_on_cluster(project, settings, succeeds=False)


def check_groups(console, log):
    submitted = submissions(console)
    assert [job.state for job in submitted] == ["COMPLETED"] * 2, "expected counting, then steps"
    assert not any(rule in job.rules for job in submitted for rule in LOCAL_RULES)
    assert "profiles/default" in console, "the default profile did not apply"
    jobs = int(re.search(r"^total +(\d+)$", log, re.MULTILINE)[1]) - len((*LOCAL_RULES, "all"))
    print(f"{jobs} jobs went in {len(submitted)} submissions.")


def check_equal(cluster, local):
    assert (len(cluster.finished("read_files")), len(local.finished("read_files"))) == (3, 1)
    made, expected = cluster.outputs("small"), local.outputs("small")
    differing = [name for name in made | expected if made.get(name) != expected.get(name)]
    assert not differing, f"these differ from the local run's: {differing}"
    print(f"Equal to the local run's, byte for byte: {', '.join(sorted(made))}")


def check_retries(console):
    submitted = submissions(console)
    assert [job.state for job in submitted] == ["FAILED"] * 3
    memory = [int(job.memory.removesuffix("M")) for job in submitted]
    minutes = [int(job.time_limit.removesuffix(":00")) for job in submitted]
    for amounts in (memory, minutes):
        assert amounts == [amounts[0] * factor for factor in (1, 2, 4)]
    assert re.search(r"failed\.\n.*bad\.jsonl.*600,?001", console), console[-3000:]
    print("A failing job was retried with twice the memory and time, and its message was shown.")


def main():
    cluster, local, failing = (
        prepare(Path(sys.argv[1], name)) for name in ("on cluster", "local", "failing")
    )
    with FlakyServer({"/2.txt": text(2).encode()}) as server, ThreadPoolExecutor() as pool:
        url = server.url("/2.txt")
        cluster_run = pool.submit(run_on_cluster, cluster, config(url, shard_mb=0.03))
        failing_run = pool.submit(run_with_a_bad_file, failing)
        local.run(config(url, shard_mb=64))
        check_groups(cluster_run.result(), cluster.log())
        check_equal(cluster, local)
        check_retries(failing_run.result())


if __name__ == "__main__":
    main()
