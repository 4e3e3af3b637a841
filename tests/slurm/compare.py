"""One sharded config, run through SLURM and locally. Started by ./run: compare.py FOLDER"""

import json
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from flaky_server import FlakyServer
from runs import CHECKOUT, Project

# The test cluster keeps no accounts, and has no other users to spare from polling.
OVERRIDES = (
    *("--slurm-no-account", "--slurm-status-command", "squeue"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"),
)
LOCAL_RULES = ("download_file", "write_index", "publish_result", "conclude")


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


def run_on_cluster(project, settings):
    project.write("config.yaml", json.dumps(settings))
    command = [sys.executable, "-m", "snakemake", "-s", CHECKOUT / "Snakefile", *OVERRIDES]
    command += ["--configfile", "config.yaml", "--profile", CHECKOUT / "profiles/slurm"]
    try:
        return project.execute(command)
    except AssertionError:
        for log in project.folder.glob(".snakemake/slurm_logs/**/*.log"):
            print(f"==> {log}\n{log.read_text()[-3000:]}")
        raise


def submissions():
    """SLURM's own record: state, CPUs, memory, time limit and the rules in each."""
    command = ["squeue", "--noheader", "--states=all", "--sort=i", "--format=%T %C %m %l %k"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split() for line in lines.splitlines()]


def main():
    cluster, local = (prepare(Path(sys.argv[1], name)) for name in ("on cluster", "local"))
    with FlakyServer({"/2.txt": text(2).encode()}) as server, ThreadPoolExecutor() as pool:
        # The cluster run spends much of its time waiting, so the two overlap.
        local_run = pool.submit(local.run, config(server.url("/2.txt"), shard_mb=64))
        console = run_on_cluster(cluster, config(server.url("/2.txt"), shard_mb=0.03))
        local_run.result()

    submitted = submissions()
    print("SLURM ran (state, CPUs, memory, time limit, rules):")
    for row in submitted:
        print("   ", *row)
    assert submitted and all(row[0] == "COMPLETED" for row in submitted), "a submission failed"
    assert not any(rule in row[4] for row in submitted for rule in LOCAL_RULES), "not kept local"
    jobs = int(re.search(r"^total +(\d+)$", console, re.MULTILINE)[1]) - len((*LOCAL_RULES, "all"))
    assert len(submitted) == 2, "expected one group that counts, and one for the entry"
    assert "profiles/default" in console, "the default profile did not apply"

    shards = len(cluster.entries("shard"))
    assert shards == 3 and len(local.entries("shard")) == 1
    assert cluster.json("small")["passed"]
    made, expected = cluster.outputs("small"), local.outputs("small")
    differing = [name for name in made | expected if made.get(name) != expected.get(name)]
    assert not differing, f"these differ from the local run's: {differing}"
    print(f"{jobs} jobs on {shards} shards went in {len(submitted)} submissions.")
    print(f"Equal to the local run's, byte for byte: {', '.join(sorted(made))}")


if __name__ == "__main__":
    main()
