"""How the whole run grows with the text, and what a second core gives.

    python benchmarks/scale.py CORPUS... [--times 10]

The text is synthetic: words drawn from CORPUS by their frequency, and some spliced from two words,
so that the vocabulary keeps growing. It is written as one file, once at CORPUS's size and once
`--times` as large.
"""

import argparse
import json
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np
import pyarrow as pa

from jobs import Jobs
from measuring import print_heading, print_row, run_workflow
from speed import COUNTING, GPT2, peer
from texts import read_texts

SPLICED_SHARE, DOCUMENT_WORDS, BATCH_DOCUMENTS = 0.015, 300, 2000


def real_words(files):
    texts = read_texts(*files)
    counts = Counter(word for text in texts for word in text.split())
    return counts, sum(len(text.encode()) for text in texts)


def write_synthetic(counts, size, path):
    random, words = np.random.default_rng(0), np.array(list(counts), object)
    pool = np.repeat(np.arange(len(words), dtype=np.int32), list(counts.values()))
    with path.open("w") as file:
        while size > 0:
            drawn = words[random.choice(pool, DOCUMENT_WORDS * BATCH_DOCUMENTS)]
            spliced = np.flatnonzero(random.random(len(drawn)) < SPLICED_SHARE)
            pairs = words[random.integers(len(words), size=(len(spliced), 2))]
            drawn[spliced] = [first[:5] + second[-4:] for first, second in pairs]
            for row in drawn.reshape(BATCH_DOCUMENTS, -1).tolist():
                size -= len((text := " ".join(row)).encode())
                file.write(json.dumps({"text": text}, ensure_ascii=False) + "\n")


def run(path, folder, cores):
    entry = {
        "base": GPT2,
        "corpus": "text",
        "steps": [{"subset": {"size": 8000}}],
    }
    config = {"corpora": {"text": {"files": [str(path)]}}, "tokenizers": {"small": entry}}
    cost = run_workflow(config, folder, cores)
    tables = folder.glob("results/.store/merge_counts/*/words/words.arrow")
    words = max(len(pa.ipc.open_file(pa.memory_map(str(t))).read_all()) for t in tables)
    size = f"{path.stat().st_size / 1e6:,.0f} MB, {words / 1e6:.1f}M distinct words"
    return f"{size}, {cores} core{'s' * (cores > 1)}", cost


def sharded_seconds(folder):
    """From the start of the first reading job to the end of the last counting job."""
    logs = [
        log
        for rule in ("read_files", "count_words")
        for log in folder.glob(f"results/.logs/{rule}/*")
    ]
    ends = [log.stat().st_mtime for log in logs]
    taken = [float(log.read_text().split()[-2]) for log in logs]
    return max(ends) - min(end - seconds for end, seconds in zip(ends, taken, strict=True))


def compare_counting(path, gigatoken):
    jobs = Jobs([str(path)], {"base": GPT2}, Path("counting"))
    ours = jobs.together(*COUNTING)
    theirs, expected = peer(jobs, "count_with_gigatoken", gigatoken)
    is_same = np.load(jobs.folders("count_tokens")[0] / "frequencies.npy").tolist() == expected
    print(
        f"Counting it: {ours:.1f} CPU s, {ours / theirs.cpu:.2f} times gigatoken's "
        f"{theirs.cpu:.1f}. The counts {'are the same' if is_same else 'DIFFER'}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument(
        "--gigatoken", type=lambda name: Path(name).resolve(), help="as in speed.py"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small.jsonl"), Path(scratch, "large.jsonl")
        # A child starts with its parent's peak memory, so the generator gets its own process.
        with ProcessPoolExecutor(1) as pool:
            counts, size = pool.submit(real_words, arguments.corpus).result()
            for path, times in ((small, 1), (large, arguments.times)):
                pool.submit(write_synthetic, counts, size * times, path).result()
        print_heading("Ratio")
        name, first = run(small, Path(scratch, "a"), 2)
        print_row(name, first, "1")
        name, two = run(large, Path(scratch, "b"), 2)
        print_row(name, two, f"{two.cpu / first.cpu:.1f}× the CPU time")
        name, one = run(large, Path(scratch, "c"), 1)
        print_row(name, one, f"{one.wall / two.wall:.2f}× the wall time of two")
        two, one = (sharded_seconds(Path(scratch, name)) for name in "bc")
        print(f"Reading and counting alone: {one:.1f} s on one core, {two:.1f} s on two.")
        if arguments.gigatoken:
            with chdir(scratch):
                compare_counting(large, arguments.gigatoken)
