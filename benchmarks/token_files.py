"""`tokenize` to flat files on a large corpus, beside other libraries, and on one core and two.

    python benchmarks/token_files.py CORPUS... --bases BASE[:EOS]... --peers FOLDER [--times 10]

The text is that of scale.py. All start from the same Arrow shards, on one thread, in a process that
has yet to import anything, and must write the same bytes. FOLDER has a folder for each peer, from
`pip install --target FOLDER/NAME`. datatrove is too slow for the whole text, so its time is that of
the first shard, scaled up. EOS is the token to end documents with, if the base has none.
"""

import argparse
import filecmp
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from statistics import median

from jobs import Jobs
from measuring import print_heading, print_row, run_workflow
from scale import real_words, write_synthetic
from speed import GPT2, peer, shards_of

PEERS = ("gigatoken", "snaptokens", "tokenizers", "datatrove")
RUNS = 3
"""Figures that are close are measured this often, in turn."""
TOKENIZE = {"formats": ["bin"], "bos": False}


def corpus_at(path):
    return {"files": [str(path)], "holdout": 0, "control_tokens": "tokens"}


def compare(path, base, peers):
    name, _, end = base.partition(":")
    steps = [{"special": {"roles": {"eos": end}}}] if end else []
    entry = {"base": name, "steps": steps, "tokenize": TOKENIZE}
    jobs = Jobs({"text": corpus_at(path)}, entry, Path("peers"))
    jobs.apart("special")
    written = jobs.folders("write_tokens")[0] / "tokens/train.bin"

    def seconds_of(library):
        shards = shards_of(jobs)
        some = shards[:1] if library == "datatrove" else shards
        try:
            rule = "special" if end else "read_base"
            cost, _ = peer(jobs, f"write_with_{library}", peers / library, rule, some)
        except RuntimeError:
            return "refused"
        with written.open("rb") as file:
            is_same = filecmp.cmp("peer.bin", written, shallow=False) or (
                some != shards and (start := Path("peer.bin").read_bytes()) == file.read(len(start))
            )
        Path("peer.bin").unlink()
        sizes = [sum(shard.stat().st_size for shard in group) for group in (shards, some)]
        return cost.cpu * sizes[0] / sizes[1] if is_same else "other ids"

    def pair():
        for folder in (*jobs.folders("encode_shard"), *jobs.folders("write_tokens")):
            shutil.rmtree(folder, ignore_errors=True)
        return jobs.together("encode_shard", "write_tokens"), seconds_of("gigatoken")

    def cell(runs):
        if isinstance(runs[0], str):
            return runs[0]
        spread = f" ({min(runs):.1f} to {max(runs):.1f})" if len(runs) > 1 else ""
        return f"{median(runs):.1f}{spread}"

    ours, fastest = zip(*(pair() for _ in range(RUNS)), strict=True)
    others = ([seconds_of(library)] for library in PEERS[1:])
    cells = map(cell, [ours, [jobs.together("check_tokens")], fastest, *others])
    print(f"| {Path(name).name} | {' | '.join(cells)} |", flush=True)
    shutil.rmtree("peers")


def whole_run(path, cores):
    entry = {"base": GPT2, "tokenize": TOKENIZE | {"corpus": "text"}}
    config = {"corpora": {"text": corpus_at(path)}, "tokenizers": {"t": entry}}
    with tempfile.TemporaryDirectory(dir=".") as folder:
        cost = run_workflow(config, Path(folder), cores)
    return f"{path.stat().st_size / 1e6:,.0f} MB on {cores} core{'s' * (cores > 1)}", cost


def main(given):
    small, large = Path("small.jsonl").resolve(), Path("large.jsonl").resolve()
    # A child starts with its parent's peak memory, so planning gets a process of its own.
    with ProcessPoolExecutor(1) as pool:
        counts, size = pool.submit(real_words, given.corpus).result()
        for path, times in ((small, 1), (large, given.times)):
            pool.submit(write_synthetic, counts, size * times, path).result()
        print(f"| CPU s | vocabsmith | Its check | {' | '.join(PEERS)} |\n|{'---|' * 7}")
        for base in given.bases:
            pool.submit(compare, large, base, given.peers).result()
    print_heading("Wall time against two cores")
    for path in (small, *[large] * RUNS):
        (name, two), (other, one) = whole_run(path, 2), whole_run(path, 1)
        print_row(name, two, "1")
        print_row(other, one, f"{one.wall / two.wall:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--bases", nargs="+", default=[GPT2], help="Hub ids or absolute paths")
    parser.add_argument("--peers", type=lambda name: Path(name).resolve(), required=True)
    parser.add_argument("--times", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(arguments)
