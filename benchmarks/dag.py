"""How long planning and building the DAG take for thousands of shards.

    python benchmarks/dag.py [SHARDS]

Times `snakemake --dry-run` on synthetic text with an empty cache: as one file cut into SHARDS
pieces, and as SHARDS files. Ratios are to the same config with one shard. With the SLURM plugin
installed, that profile is timed too: there Snakemake also forms and checks groups.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SHARD_BYTES = 1000
ENTRY = {
    "corpus": "text",
    "steps": [
        {"train": {"algorithm": "bpe", "size": 1000}},
        {"subset": {"size": 500}},
        {"reorder": {"by": "frequency"}},
    ],
}
SWEEP = {**ENTRY, "steps": [ENTRY["steps"][0], {"subset": {"size": list(range(400, 600, 10))}}]}


def write_project(folder, files, shards, entry):
    (folder / "text").mkdir()
    for number in range(files):
        line = f"document {number} ".ljust(SHARD_BYTES - 1, "x") + "\n"
        (folder / "text" / f"{number}.txt").write_text(line * (shards // files))
    corpus = {"files": ["text"], "shard_mb": SHARD_BYTES / 1e6}
    config = {"corpora": {"text": corpus}, "tokenizers": {"result": entry}}
    (folder / "config.json").write_text(json.dumps(config))


def dry_run(files, shards, entry, options):
    """Jobs, wall seconds, CPU seconds, peak megabytes and the longest line printed."""
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), files, shards, entry)
        command = [sys.executable, "-m", "snakemake", "-s", CHECKOUT / "Snakefile", "--dry-run"]
        command += ["--configfile", "config.json", *options]
        started = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            console = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    if status:
        sys.exit(console[-3000:])
    jobs = int(re.search(r"^total +(\d+)$", console, re.MULTILINE)[1])
    longest = max(map(len, console.splitlines()))
    return jobs, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, longest


def main():
    shards = int(sys.argv[1]) if sys.argv[1:] else 5000
    executors = {"local": ["--cores", "2"]}
    if find_spec("snakemake_executor_plugin_slurm"):
        executors["slurm"] = ["--profile", CHECKOUT / "profiles/slurm"]
    cases = {
        "one shard": (1, 1, ENTRY),
        "one file": (1, shards, ENTRY),
        "many files": (shards, shards, ENTRY),
        "many files, 20 sizes": (shards, shards, SWEEP),
    }
    print(f"{'':28}{'jobs':>7}{'wall s':>8}{'CPU s':>8}{'ratio':>7}{'MB':>6}{'longest line':>14}")
    for executor, options in executors.items():
        baseline = None
        for name, case in cases.items():
            jobs, wall, cpu, megabytes, longest = dry_run(*case, options)
            baseline = baseline or cpu
            figures = f"{jobs:7}{wall:8.1f}{cpu:8.1f}{cpu / baseline:7.1f}{megabytes:6.0f}"
            print(f"{executor:7}{name:21}{figures}{longest:14}", flush=True)


if __name__ == "__main__":
    main()
