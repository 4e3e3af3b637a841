"""What an embedder loses when it is cut by `languages`, as sentence-transformers measures it.

    python benchmarks/languages.py en=PAIRS.csv pt=PAIRS.csv [--corpus en=BOOKS.jsonl.gz]

Each table has two sentences and a score in a row. A language with a corpus is also cut on the first
`--kilobytes` of that, with and without `languages`.
"""

import argparse
import shutil
import tempfile
from itertools import accumulate
from pathlib import Path

from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer

import vocabsmith
from texts import read_texts
from vocabsmith.outputs.evaluation.pairs.table import read_pairs

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def spearman(name, pairs):
    model = SentenceTransformer(str(name))
    similarities = model.similarity_pairwise(*map(model.encode, (pairs.firsts, pairs.seconds)))
    return 100 * spearmanr(similarities, pairs.scores).statistic


def beginning(file, size):
    texts = read_texts(file)
    ends = accumulate(len(text.encode()) for text in texts)
    return [text for text, end in zip(texts, ends, strict=True) if end <= size]


def main(given, folder):
    corpora, base = dict(one.split("=") for one in given.corpus), vocabsmith.load(given.base)
    print("| Language | Fitted to | Spearman |\n|---|---|---|")
    for code, table in (one.split("=") for one in given.pairs):
        pairs, cuts = read_pairs(Path(table)), {"`languages`": (None, [code])}
        if code in corpora:
            texts = beginning(corpora[code], 1000 * given.kilobytes)
            cuts |= {"The corpus": (texts, []), "Both": (texts, [code])}
        print(f"| {code} | The base, uncut | {spearman(given.base, pairs):.1f} |", flush=True)
        for name, (texts, languages) in cuts.items():
            base.subset(texts, size=given.size, languages=languages).save(folder, weights=True)
            print(f"| {code} | {name} | {spearman(folder, pairs):.1f} |", flush=True)
            shutil.rmtree(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+")
    parser.add_argument("--corpus", action="append", default=[])
    parser.add_argument("--kilobytes", type=int, default=50)
    parser.add_argument("--size", type=int, default=32000)
    parser.add_argument("--base", default=BASE)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch, "model"))
