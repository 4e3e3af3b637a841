"""CPU time, wall time and peak memory of commands, each in a process of its own."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

from vocabsmith.cli.run import workflow_folder

ONE_THREAD = {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Cost:
    cpu: float = 0
    wall: float = 0
    megabytes: float = 0
    """The peak of the largest single process."""

    def __add__(self, other):
        return Cost(
            self.cpu + other.cpu, self.wall + other.wall, max(self.megabytes, other.megabytes)
        )


def measure(command, folder=None, environment=None):
    """Start-up and child processes are included."""
    log, started = Path(folder or ".", "benchmark.log"), time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | (environment or {}),
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{log.read_text()[-3000:]}")
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return Cost(
        usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / unit
    )


def run_workflow(config, folder, cores, *options):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    snakemake = [sys.executable, "-m", "snakemake", "-s", workflow_folder() / "Snakefile"]
    return measure([*snakemake, "--cores", cores, "--configfile", "config.yaml", *options], folder)


def print_heading(reference):
    print(f"| Work | CPU s | Wall s | Peak MB | {reference} |\n|---|---|---|---|---|")


def print_row(name, cost, ratio=""):
    cells = f"{cost.cpu:.1f} | {cost.wall:.1f} | {cost.megabytes:,.0f}"
    print(f"| {name} | {cells} | {ratio} |", flush=True)
