"""How much longer held-out text gets under a subset, beside keeping the commonest tokens.

    python benchmarks/subset_quality.py --train a.jsonl.gz --test b.jsonl.gz --base BASE...

The rival keeps the same protected tokens and fills the size by count alone. Files can be in any
corpus format. The test text is encoded whole, by `tokenizers`.
"""

import argparse
import time
from pathlib import Path

from texts import read_texts
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.locating import locate
from vocabsmith.steps.subset.edit import subset
from vocabsmith.steps.subset.protection import CorpusCounts
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.loading import load_tokenizer


def tokens_and_unknowns(tokenizer, texts):
    rows, unknown = Encoder.of(tokenizer).encode(texts), tokenizer.ids.get(tokenizer.unknown)
    return sum(map(len, rows)), sum(row.count(unknown) for row in rows)


def commonest(base, evidence, size):
    kept = set(subset(base, Subset(min_count=2**62), evidence).tokenizer.tokens)
    others = sorted(
        (t for t in base.tokens if t not in kept), key=lambda t: -evidence.frequencies[base.ids[t]]
    )
    kept.update(others[: size - len(kept)])
    return base.with_tokens(token for token in base.tokens if token in kept)


def compare(name, train, test, size):
    base = load_tokenizer(locate(name))
    words, held_out = (count_texts(texts, base.front_end) for texts in (train, test))
    evidence = CorpusCounts(words, token_frequencies(base, words), held_out)
    tokens, unknowns = tokens_and_unknowns(base, test)
    rival = tokens_and_unknowns(commonest(base, evidence, size), test)[0] / tokens
    for segmentation in ("base", "shortest")[: 1 if base.prefix or base.suffix else 2]:
        started = time.process_time()
        result = subset(base, Subset(size=size, segmentation=segmentation), evidence).tokenizer
        seconds = time.process_time() - started
        ours, now_unknown = tokens_and_unknowns(result, test)
        cells = f"{ours / tokens:.4f} | {rival:.4f} | {now_unknown - unknowns} | {seconds:.1f}"
        print(f"| {Path(name).name} | {segmentation} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, required=True)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--base", nargs="+", default=["openai-community/gpt2"])
    parser.add_argument("--size", type=int, default=8000)
    arguments = parser.parse_args()
    print("| Base | Segmentation | Ratio | Commonest only | New unknowns | CPU s |")
    print("|---|---|---|---|---|---|")
    for name in arguments.base:
        compare(name, read_texts(arguments.train), read_texts(arguments.test), arguments.size)
