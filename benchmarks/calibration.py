"""What extending a causal model's vocabulary costs, and how much of it calibration wins back.

    python benchmarks/calibration.py --model HuggingFaceTB/SmolLM2-135M-Instruct \
        --train pt.train.jsonl.gz --test pt.test.jsonl.gz --english en.test.jsonl.gz

Files can be in any corpus format. Bits per byte are measured on excerpts of
500 characters, spread evenly over each file. Calibration decides whether to keep its rows on text
held out of `--train`, so `--test` is unseen.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from huggingface_hub import list_repo_files, snapshot_download

from texts import read_texts
from vocabsmith.config.entry import Calibrate
from vocabsmith.config.extend import Extend
from vocabsmith.counting.count import count_texts
from vocabsmith.model.calibration import calibrate
from vocabsmith.model.files import model_file_names
from vocabsmith.model.loading import load_model
from vocabsmith.model.scoring import bits_per_byte, excerpts_of
from vocabsmith.model.weights import write_model
from vocabsmith.steps.extend.edit import extend
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import tokenizer_file_names
from vocabsmith.tokenizer.loading import load_tokenizer

JUDGED_TEXTS = 32
SAMPLED_TEXTS = 1500


def model_folder(name):
    if Path(name).is_dir():
        return Path(name)
    available = list_repo_files(name)
    wanted = model_file_names(available, name) + tokenizer_file_names(available, name)
    return Path(snapshot_download(name, allow_patterns=wanted))


def arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True, help="a Hub id or a folder")
    for name in ("train", "test", "english"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--add", type=int, default=4000)
    parser.add_argument("--tokens", type=int, default=50_000)
    parser.add_argument("--excerpts", type=int, default=29)
    return parser.parse_args()


def main():
    given = arguments()
    source = model_folder(given.model)
    base = load_tokenizer(source)
    train, test, english = map(read_texts, (given.train, given.test, given.english))
    result = extend(base, Extend(add=given.add), count_texts(train, base.front_end)).tokenizer
    random.Random(0).shuffle(train)
    judged, sample = train[:JUDGED_TEXTS], train[JUDGED_TEXTS:][:SAMPLED_TEXTS]

    def report(name, folder, tokenizer, parameters):
        tokens = sum(map(len, Encoder.of(tokenizer).encode(test)))
        model = load_model(folder, like=source)
        own, foreign = (
            bits_per_byte(model, tokenizer, excerpts_of(texts, given.excerpts))
            for texts in (test, english)
        )
        density = sum(len(text.encode()) for text in test) / tokens
        print(
            f"| {name} | {density:.3f} | {own:.3f} | {foreign:.3f} | {parameters:,} |", flush=True
        )

    with tempfile.TemporaryDirectory() as scratch:
        means, tuned = Path(scratch, "means"), Path(scratch, "tuned")
        sizes = write_model(source, base, result, means, given.model)["parameters"]
        settings = Calibrate(tokens=given.tokens)
        cpu, wall = time.process_time(), time.perf_counter()
        facts = calibrate(means, base, result, settings, sample, judged, tuned, source)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        print(f"Calibration: {cpu:.0f} CPU-seconds, {wall:.0f} s by the clock.", *facts["notes"])
        print("\n| Model | Bytes per token | Bits per byte | English bits per byte | Parameters |")
        print("|---|---|---|---|---|")
        report("Base", source, base, sizes["base"])
        report("Mean rows", means, result, sizes["result"])
        report("Calibrated", tuned, result, facts.get("parameters", sizes)["result"])


if __name__ == "__main__":
    main()
