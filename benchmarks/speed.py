"""Counting, training and a whole run, beside other libraries on the same text.

    python benchmarks/speed.py CORPUS... [--bases openai-community/gpt2 FOLDER ...]

Counting and training start from the same Arrow shards on one thread. vocabsmith's figures add up
its real jobs, each a process with its own start-up. gigatoken takes part if it is installed.
"""

import argparse
import json
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from measuring import ONE_THREAD, Cost, measure, print_heading, print_row, run_workflow
from vocabsmith.cache.store import write_atomically
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.jsonfiles import serialized
from vocabsmith.pipeline.plan import make_plan

GPT2 = "openai-community/gpt2"
OUTPUTS = {
    "read_files": {"shard": "shard"},
    "count_words": {"words": "words"},
    "merge_counts": {"words": "words"},
    "count_tokens": {"frequencies": "frequencies.npy"},
    "train": {"edited": "tokenizer", "front_end": "front_end.json", "outcome": "outcome.json"},
}


class Jobs:
    """One entry's jobs, run one at a time."""

    def __init__(self, files, entry, folder):
        corpora = {"text": {"files": files, "holdout": 0}}
        settings = {"corpora": corpora, "tokenizers": {"t": {"corpus": "text", **entry}}}
        self.plan = make_plan(validate(Config, {**settings, "results": str(folder / "results")}))
        self.folder = folder
        self.run("read_files")

    def jobs(self, rule):
        return [job for job in self.plan.jobs.values() if job.rule == rule]

    def folders(self, rule):
        return [self.plan.results.root / job.folder for job in self.jobs(rule)]

    def run(self, *rules):
        jobs = [job for rule in rules for job in self.jobs(rule)]
        return sum((measure(self.command(job), self.folder, ONE_THREAD) for job in jobs), Cost())

    def command(self, job):
        results = self.plan.results
        write_atomically(results.job_file(job.key), serialized(job))
        files = {"base": [], "downloads": []} if job.rule == "read_files" else {}
        files |= job.inputs | {name: [job / file] for name, file in OUTPUTS[job.rule].items()}
        command = [sys.executable, "-m", "vocabsmith.pipeline.jobs", results.root, job.key]
        for name, paths in {"log": ["job.log"], **files}.items():
            command += [f"--{name}", *(results.root / path for path in paths)]
        return command

    def peer(self, work, rule):
        """Its cost and its result, for the tokenizer that `rule` made."""
        shards = [
            file for folder in self.folders("read_files") for file in folder.glob("*/train-*")
        ]
        tokenizer = self.folders(rule)[0] / "tokenizer/tokenizer.json"
        command = [sys.executable, Path(__file__).with_name("peers.py").resolve(), work, tokenizer]
        cost = measure([*command, "peer.json", *sorted(shards)], self.folder, ONE_THREAD)
        return cost, json.loads((self.folder / "peer.json").read_text())


def compare_counting(files, base, folder):
    jobs, name = Jobs(files, {"base": base}, folder), Path(base).name
    ours = jobs.run("count_words", "merge_counts", "count_tokens")
    plain, expected = jobs.peer("count_plainly", "read_base")
    is_exact = np.load(jobs.folders("count_tokens")[0] / "frequencies.npy").tolist() == expected
    print_row(f"Counting, {name}: plain", plain, "1")
    print_row("vocabsmith", ours, f"{plain.cpu / ours.cpu:.1f}×, {agreement(is_exact)}")
    if base == GPT2 and find_spec("gigatoken"):
        cost, counts = jobs.peer("count_with_gigatoken", "read_base")
        print_row(
            "gigatoken", cost, f"{plain.cpu / cost.cpu:.1f}×, {agreement(counts == expected)}"
        )
    return plain


def compare_training(files, folder):
    # Real text has <pad> and <mask> in it, and only tokenizers' trainer would learn from those.
    settings = {"size": 32000, "special_tokens": [], "roles": {"pad": "<|padding|>"}}
    jobs = Jobs(files, {"steps": [{"train": settings}]}, folder)
    ours = jobs.run("count_words", "merge_counts", "train")
    theirs, merges = jobs.peer("train_with_tokenizers", "train")
    spec = json.loads((jobs.folders("train")[0] / "tokenizer/tokenizer.json").read_text())
    print_row("Training a 32,000-token BPE: tokenizers", theirs, "1")
    same = agreement(spec["model"]["merges"] == merges)
    print_row("vocabsmith, counting included", ours, f"{theirs.cpu / ours.cpu:.1f}×, {same}")
    if find_spec("gigatoken"):
        cost, _ = jobs.peer("train_with_gigatoken", "train")
        print_row("gigatoken", cost, f"{theirs.cpu / cost.cpu:.1f}×")


def compare_whole_runs(files, plain, folder, cores):
    def config(size):
        entry = {"base": GPT2, "corpus": "text", "steps": [{"subset": {"size": size}}]}
        return {"corpora": {"text": {"files": files}}, "tokenizers": {"small": entry}}

    whole = run_workflow(config(8000), folder, cores)
    print_row(
        "The whole run, gpt2 → 8,000, empty cache", whole, f"{whole.cpu / plain.cpu:.2f} of plain"
    )
    idle = measure([sys.executable, "-m", "snakemake", "--version"], folder)
    print_row("snakemake --version", idle, "1")
    for name in ("A new size", "A rerun with nothing to do"):
        cost = run_workflow(config(10000), folder, cores)
        print_row(name, cost, f"{cost.cpu / idle.cpu:.1f} times that")


def agreement(is_same):
    return "identical" if is_same else "DIFFERENT"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--bases", nargs="*", default=[], help="to count with, besides GPT-2")
    parser.add_argument("--cores", type=int, default=2, help="for the whole runs")
    arguments = parser.parse_args()
    files = [str(path.resolve()) for path in arguments.corpus]
    with tempfile.TemporaryDirectory() as scratch:
        print_heading("In CPU time")
        plain = compare_counting(files, GPT2, Path(scratch))
        compare_whole_runs(files, plain, Path(scratch, "whole"), arguments.cores)
        compare_training(files, Path(scratch))
        for base in arguments.bases:
            compare_counting(files, base, Path(scratch))
