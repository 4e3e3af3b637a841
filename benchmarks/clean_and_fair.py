"""What `min_documents` and `fair` achieve, and what they cost in length, time and memory.

    python benchmarks/clean_and_fair.py --clean NAME.train.jsonl.gz... [--times 10]
    python benchmarks/clean_and_fair.py --fair FOLDER en pt pl zh [--speed en=CORPUS pt=CORPUS]

Each file of `--clean` needs a NAME.test.jsonl.gz beside it. The FOLDER of `--fair` has
CODE.train.csv.gz, CODE.dev.csv.gz and CODE.test.csv.gz, whose rows match across languages and start
with two sentences. `dev` is the parallel text. `--speed` times both fair trainers on other corpora.
Lengths and documents are counted by `tokenizers`, and times include counting the words.
"""

import argparse
import csv
import gzip
import json
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from jobs import Jobs
from scale import real_words, write_synthetic
from texts import read_texts

LEAST_DOCUMENTS = 5
TRAINING = ("count_words", "merge_counts", "read_parallel", "train")


def trained(corpora, **settings):
    """Return the tokenizer, and what the jobs that counted and trained cost."""
    jobs = Jobs(corpora, {"steps": [{"train": settings}]}, Path(tempfile.mkdtemp(dir=".")))
    cost = jobs.apart(*TRAINING)
    return Tokenizer.from_file(str(jobs.folders("train")[0] / "tokenizer/tokenizer.json")), cost


def length(tokenizer, texts):
    return sum(len(row) for row in tokenizer.encode_batch_fast(texts))


def first_documents(tokenizer, files):
    """Return a few of the documents of each word."""
    documents = defaultdict(set)
    for number, text in enumerate(dict.fromkeys(read_texts(*files))):
        for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text):
            if len(documents[word]) < LEAST_DOCUMENTS:
                documents[word].add(number)
    return documents


def rare_tokens(tokenizer, documents):
    merges = json.loads(tokenizer.to_str())["model"]["merges"]
    tokens = (left + right for left, right in merges)
    holders = {t: set() for t in tokens if len(documents.get(t, ())) < LEAST_DOCUMENTS}
    longest = max(map(len, holders), default=0)
    for word, own in documents.items():
        for start in range(len(word)):
            for end in range(start + 2, min(start + longest, len(word)) + 1):
                if (found := holders.get(word[start:end])) is not None and len(
                    found
                ) < LEAST_DOCUMENTS:
                    found |= own
    return sum(len(found) < LEAST_DOCUMENTS for found in holders.values())


def compare_cleanness(files, times):
    limits, large = (1, 2, LEAST_DOCUMENTS), Path("large.jsonl")
    # A child starts with its parent's peak memory, so all jobs run before any text is loaded here.
    results = {least: trained(files, size=64000, min_documents=least) for least in limits}
    if times:
        with ProcessPoolExecutor(1) as pool:
            counts, size = pool.submit(real_words, files).result()
            pool.submit(write_synthetic, counts, size * times, large).result()
        _, cost = trained([str(large)], size=64000, min_documents=LEAST_DOCUMENTS)
        print(f"{times} times the text: {cost.cpu:.0f} CPU s, and {cost.megabytes:,.0f} MB.\n")
    held_out = read_texts(*(file.replace(".train.", ".test.") for file in files))
    documents, plain = first_documents(results[1][0], files), length(results[1][0], held_out)
    print(
        "| `min_documents` | Tokens in fewer than 5 documents | Held-out length | CPU s | Peak MB |"
    )
    print("|---|---|---|---|---|")
    for least, (tokenizer, cost) in results.items():
        cells = f"{rare_tokens(tokenizer, documents):,} | {length(tokenizer, held_out) / plain:.4f}"
        print(f"| {least} | {cells} | {cost.cpu:.1f} | {cost.megabytes:,.0f} |", flush=True)


def sentences(folder, code, part):
    with gzip.open(folder / f"{code}.{part}.csv.gz", "rt", newline="") as file:
        return [text for row in csv.reader(file) for text in row[:2]]


def as_mix(training, parallel):
    same = {code: f"{code}-parallel" for code in training}
    corpora = {"text": {"mix": dict.fromkeys(training, 1), "parallel": same}}
    for name, texts in (training | {same[code]: parallel[code] for code in training}).items():
        Path(f"{name}.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts))
        corpora[name] = {"files": f"{name}.jsonl", "holdout": 0}
    return corpora


def by_parity_trainer(training, parallel, size):
    """Return the tokenizer, and its CPU seconds."""
    tokenizer, started = Tokenizer(models.BPE()), time.process_time()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.ParityBpeTrainer(
        num_merges=size - len(alphabet), initial_alphabet=alphabet, show_progress=False
    )
    sides = ([iter(texts[code]) for code in training] for texts in (training, parallel))
    trainer.train_from_iterator(tokenizer, *sides)
    return tokenizer, time.process_time() - started


def compare_fairness(folder, codes, large):
    training, parallel, test = (
        {code: sentences(folder, code, part) for code in codes} for part in ("train", "dev", "test")
    )
    corpora, settings = as_mix(training, parallel), {"size": 8000, "split": "gpt2"}
    results = {
        "Equal weights": trained(corpora, **settings)[0],
        "`fair`": trained(corpora, fair=True, **settings)[0],
        "`ParityBpeTrainer`": by_parity_trainer(training, parallel, 8000)[0],
    }
    print(f"| | {' | '.join(codes)} | Most ÷ fewest |\n|{'---|' * (len(codes) + 2)}")
    for name, tokenizer in results.items():
        found = [length(tokenizer, test[code]) for code in codes]
        print(f"| {name} | {' | '.join(f'{n:,}' for n in found)} | {max(found) / min(found):.3f} |")
    if large:
        training = {code: read_texts(file) for code, file in large.items()}
        jobs = Jobs(
            as_mix(training, parallel),
            {"steps": [{"train": settings | {"size": 32000, "fair": True}}]},
            Path("speed"),
        )
        ours, (_, theirs) = jobs.together(*TRAINING), by_parity_trainer(training, parallel, 32000)
        print(
            f"\n32,000: {ours:.1f} CPU s against {theirs:.1f}, {theirs / ours:.1f} times as fast."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clean", nargs="+", type=lambda name: str(Path(name).resolve()))
    parser.add_argument("--times", type=int, default=0)
    parser.add_argument("--fair", nargs="+")
    parser.add_argument("--speed", nargs="+", default=[], type=lambda one: one.split("="))
    given = parser.parse_args()
    corpora = {code: Path(file).resolve() for code, file in given.speed}
    sentence_folder = given.fair and Path(given.fair[0]).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        if given.clean:
            compare_cleanness(given.clean, given.times)
        if given.fair:
            compare_fairness(sentence_folder, given.fair[1:], corpora)
