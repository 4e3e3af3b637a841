"""Counting, whole runs and training, beside other libraries on the same text.

    python benchmarks/speed.py CORPUS... [--bases NAME...] [--chats NAME] [--runs NAME...]

All start from the same Arrow shards, on one thread, and must find the same counts. "Plain" is
`encode_batch_fast`. `--gigatoken` and `--tokenizers-1` each name a folder with that library, from
`pip install --target FOLDER`. Beside vocabsmith, they would change what its jobs import.
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np

from jobs import Jobs
from measuring import ONE_THREAD, measure, print_heading, print_row, run_workflow
from texts import read_texts

GPT2 = "openai-community/gpt2"
COUNTING = ("count_words", "merge_counts", "count_tokens")


def shards_of(jobs):
    return [f for folder in jobs.folders("read_files") for f in sorted(folder.glob("*/train-*"))]


def peer(jobs, work, library=None, rule="read_base", shards=None):
    """Its cost and its result, for the tokenizer that `rule` made."""
    shards = shards or shards_of(jobs)
    tokenizer = jobs.folders(rule)[0] / "tokenizer/tokenizer.json"
    command = [sys.executable, Path(__file__).with_name("peers.py"), work, tokenizer, *shards]
    cost = measure(command, None, ONE_THREAD | ({"PYTHONPATH": str(library)} if library else {}))
    return cost, json.loads(Path("peer.json").read_text())


def compare_counting(files, base, label, given):
    """Prints a row, and returns the cost of the plain way."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        jobs = Jobs(files, {"base": base}, Path(folder))
        plain, expected = peer(jobs, "count_plainly")

        def cell(seconds, is_same=True):
            return f"{seconds:.1f} ({plain.cpu / seconds:.1f}×){'' if is_same else ' DIFFERENT'}"

        def other(work, library):
            if not library:
                return ""
            try:
                cost, counts = peer(jobs, work, library)
            except RuntimeError:
                return "refused"
            return cell(cost.cpu, counts == expected)

        apart, together = jobs.apart(*COUNTING), jobs.together(*COUNTING)
        counts = np.load(jobs.folders("count_tokens")[0] / "frequencies.npy").tolist()
        cells = [cell(together, counts == expected), cell(apart.cpu)]
        cells.append(other("count_with_gigatoken", given.gigatoken))
        cells.append(other("count_with_tokenizers_1", given.tokenizers_1))
    print(f"| {label} | {plain.cpu:.1f} | {' | '.join(cells)} |", flush=True)
    return plain


def as_chats(files):
    with (path := Path("chats.jsonl").resolve()).open("w") as file:
        for text in read_texts(*files):
            halves = {"user": text[: len(text) // 2], "assistant": text[len(text) // 2 :]}
            messages = [{"role": role, "content": half} for role, half in halves.items()]
            print(json.dumps({"messages": messages}), file=file)
    return [str(path)]


def compare_whole_runs(files, plain, cores):
    """`plain` has the cost of plain counting, by base."""

    def run(base, size):
        entry = {"base": base, "corpus": "text", "steps": [{"subset": {"size": size}}]}
        config = {"corpora": {"text": {"files": files}}, "tokenizers": {"small": entry}}
        return run_workflow(config, Path("whole", Path(base).name), cores)

    for base, cost in plain.items():
        whole = run(base, 8000)
        print_row(f"{Path(base).name} → 8,000", whole, f"{whole.cpu / cost.cpu:.2f} of plain")
    idle = measure([sys.executable, "-m", "snakemake", "--version"])
    print_row("snakemake --version", idle, "1")
    for name in ("A new size", "Nothing to do"):
        cost = run(GPT2, 10000)
        print_row(name, cost, f"{cost.cpu / idle.cpu:.1f} times that")
    cost = six_small_entries(files, cores)
    print_row("Six entries on a small mix", cost, f"{cost.cpu / idle.cpu:.1f} times that")


def six_small_entries(files, cores):
    """Mostly fixed cost. The text is the first 750 documents of each of two files."""
    corpora = {"mix": {"mix": {"first": 1, "second": 1}}}
    for name, file in zip(("first", "second"), (files[0], files[-1]), strict=True):
        corpora[name] = {"files": [file], "limit": 750}
    steps = {
        "small": [{"subset": {"size": 4000}}],
        "ordered": [{"subset": {"size": 8000}}, "reorder"],
        "masked": [{"subset": {"fraction": 0.1, "ids": "keep"}}],
        "extended": [{"extend": {"add": 500}}],
        "retrained": [{"train": {"size": 4000}}],
        "reordered": ["reorder"],
    }
    entries = {name: {"base": GPT2, "corpus": "mix", "steps": s} for name, s in steps.items()}
    return run_workflow({"corpora": corpora, "tokenizers": entries}, Path("six"), cores)


def compare_training(files, gigatoken):
    # Real text has <pad> and <mask> in it, and only tokenizers' trainer would learn from those.
    settings = {"size": 32000, "special_tokens": [], "roles": {"pad": "<|padding|>"}}
    settings |= {"split": "gpt2", "min_documents": 1}
    jobs = Jobs(files, {"steps": [{"train": settings}]}, Path("training"))
    ours = jobs.apart("count_words", "merge_counts", "train")
    theirs, merges = peer(jobs, "train_with_tokenizers", rule="train")
    spec = json.loads((jobs.folders("train")[0] / "tokenizer/tokenizer.json").read_text())
    print_row("Training a 32,000-token BPE: tokenizers", theirs, "1")
    same = "identical" if spec["model"]["merges"] == merges else "DIFFERENT"
    print_row("vocabsmith, counting included", ours, f"{theirs.cpu / ours.cpu:.1f}×, {same}")
    if gigatoken:
        cost, _ = peer(jobs, "train_with_gigatoken", gigatoken, "train")
        print_row("gigatoken", cost, f"{theirs.cpu / cost.cpu:.1f}×")


def arguments():
    def located(name):
        return str(Path(name).resolve()) if Path(name).exists() else name

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=located)
    parser.add_argument("--bases", nargs="*", default=[], type=located, help="besides GPT-2")
    parser.add_argument("--chats", type=located, help="a base to count the text as chats with")
    parser.add_argument("--runs", nargs="*", default=[], type=located, help="bases to subset too")
    parser.add_argument("--gigatoken", type=located)
    parser.add_argument("--tokenizers-1", type=located)
    parser.add_argument("--cores", type=int, default=2, help="for the whole runs")
    return parser.parse_args()


def main(given):
    columns = ["CPU seconds", "Plain", "Counting", "With a process per job"]
    columns += ["gigatoken", "tokenizers 1.0"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    bases = dict.fromkeys([GPT2, *given.runs, *given.bases])
    # A child starts with its parent's peak memory, so planning gets a process of its own.
    with ProcessPoolExecutor(1) as pool:

        def row(files, base, label=""):
            return pool.submit(
                compare_counting, files, base, Path(base).name + label, given
            ).result()

        plain = {base: row(given.corpus, base) for base in bases}
        if given.chats:
            row(pool.submit(as_chats, given.corpus).result(), given.chats, ", as chats")
    print()
    print_heading("In CPU time")
    runs = {base: plain[base] for base in (GPT2, *given.runs)}
    compare_whole_runs(given.corpus, runs, given.cores)
    compare_training(given.corpus, given.gigatoken)


if __name__ == "__main__":
    options = arguments()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(options)
