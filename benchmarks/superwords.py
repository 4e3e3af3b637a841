"""What superwords gain on held-out text, and what it costs to train them.

    python benchmarks/superwords.py NAME.train.jsonl.gz... [--size 32000] [--times 10]

Each file needs a NAME.test.jsonl.gz beside it. Lengths are counted by `tokenizers`. The costs are
for all the files together, and for synthetic text `--times` as large.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

from tokenizers import Tokenizer

import vocabsmith
from jobs import Jobs
from measuring import print_heading, print_row
from scale import real_words, write_synthetic
from speed import peer
from texts import read_texts

TRAINING = ("count_words", "merge_counts", "train")


def held_out_tokens(file, **settings):
    with tempfile.TemporaryDirectory() as folder:
        vocabsmith.train(file, **settings).save(folder)
        tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    texts = read_texts(file.with_name(file.name.replace(".train.", ".test.")))
    return sum(map(len, tokenizer.encode_batch_fast(texts)))


def compare_lengths(files, size):
    print("| Tokens, with : without | qwen35 | gpt2 | gpt4 |\n|---|---|---|---|")
    for file in files:
        ratios = (
            held_out_tokens(file, size=size, split=split, superwords=0.3)
            / held_out_tokens(file, size=size, split=split)
            for split in ("qwen35", "gpt2", "gpt4")
        )
        cells = " | ".join(f"{ratio:.3f}" for ratio in ratios)
        print(f"| {file.name.partition('.')[0]} | {cells} |", flush=True)


def jobs_for(files, size, folder, superwords):
    step = {"train": {"size": size, "split": "gpt4", "superwords": superwords}}
    return Jobs(list(map(str, files)), {"steps": [step]}, Path(folder))


def compare_costs(files, size, large):
    print_heading("In CPU time")
    (plain := jobs_for(files, size, "plain", 0)).apart(*TRAINING)
    theirs, _ = peer(plain, "train_with_tokenizers", rule="train")
    print_row("tokenizers' plain BPE", theirs, "1")
    for name, text in (("Superwords", files), ("Superwords, on the synthetic text", [large])):
        cost = jobs_for(text, size, name, 0.3).apart(*TRAINING)
        print_row(name, cost, f"{cost.cpu / theirs.cpu:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--size", type=int, default=32000)
    parser.add_argument("--times", type=int, default=10)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        # A child starts with its parent's peak memory, so this work gets a process of its own.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(compare_lengths, given.corpus, given.size).result()
            counts, size = pool.submit(real_words, given.corpus).result()
            large = Path("large.jsonl").resolve()
            pool.submit(write_synthetic, counts, size * given.times, large).result()
        print()
        compare_costs(given.corpus, given.size, large)
