"""What an edit costs a causal model, and how much of it calibration wins back.

    python benchmarks/calibration.py FOLDER

FOLDER has NAME.train.jsonl.gz and NAME.test.jsonl.gz for each corpus of the jobs below. `--job`
runs one of your own. Calibration decides whether to keep its weights on text held out of the
training file, so the test files are unseen. The control is the base, tuned alike with no edit.
"""

import argparse
import multiprocessing
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import vocabsmith
from texts import read_texts
from vocabsmith.locating import locate
from vocabsmith.model.loading import load_model
from vocabsmith.model.scoring import bits_of, excerpts_of
from vocabsmith.outputs.calibration.calibrate import calibrate
from vocabsmith.outputs.calibration.settings import Calibrate
from vocabsmith.outputs.evaluation.tasks.language import LanguageModelling
from vocabsmith.outputs.model.weights import model_sizes
from vocabsmith.tokenizer.loading import load_tokenizer

JOBS = [
    ("distilbert/distilgpt2", "subset:8000", "en-books", "en-kernel"),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", "extend:4000", "pt-books", "en-books"),
]
JUDGED_TEXTS, SAMPLED_TEXTS = 32, 500


def arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--job", nargs=4, action="append", metavar=("MODEL", "subset:N|extend:N", "CORPUS", "OTHER")
    )
    parser.add_argument("--tunings", nargs="*", default=["model", "rows", "control"])
    parser.add_argument("--tokens", type=int, default=50_000)
    parser.add_argument("--replay", type=float, default=Calibrate(tokens=1).replay)
    parser.add_argument("--excerpts", type=int, default=LanguageModelling.excerpts)
    return parser.parse_args()


def timed_calibration(source, model, settings, texts, target):
    """Runs in a process of its own, so that its peak memory is its own."""
    started = time.perf_counter()
    base, result = load_tokenizer(source), load_tokenizer(model)
    judged, sample = texts[:JUDGED_TEXTS], texts[JUDGED_TEXTS:]
    facts = calibrate(model, base, result, settings, sample, judged, target, source)
    # Linux counts it in kilobytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    discarded = "" if facts["kept"] else " (discarded)"
    return f"{time.perf_counter() - started:.0f}{discarded} | {peak:.1f}"


def run_job(given, scratch, pool, name, edit, corpus, other):
    source, (step, amount) = locate(name, "main", weights=True), edit.split(":")
    train = read_texts(given.folder / f"{corpus}.train.jsonl.gz")
    draft, setting = vocabsmith.load(name), {"subset": "size", "extend": "add"}[step]
    getattr(draft, step)(train, **{setting: int(amount)}).save(scratch / "edited", weights=True)
    draft.save(scratch / "same", weights=True)
    sample = random.Random(0).sample(train, min(len(train), JUDGED_TEXTS + SAMPLED_TEXTS))
    tests = [
        excerpts_of(read_texts(given.folder / f"{one}.test.jsonl.gz"), given.excerpts)
        for one in (corpus, other)
    ]

    def bits(folder):
        model, tokenizer = load_model(folder, like=source), load_tokenizer(folder)
        return [bits_of(model, tokenizer, texts) for texts in tests]

    def print_row(label, folder, cost=" | "):
        cells = []
        for texts, *sides in zip(
            tests, before, before if folder == source else bits(folder), strict=True
        ):
            found = LanguageModelling(source).compare([(text,) for text in texts], *sides)
            change = "{value:+.1%} ({low:+.1%} to {high:+.1%})".format(**found["loss"])
            cells.append(f"{found['bits_per_byte']['result']:.3f}, {change}")
        parameters = model_sizes(source, folder)["parameters"]["result"]
        print(f"| {label} | {' | '.join(cells)} | {parameters:,} | {cost} |", flush=True)

    print(f"\n| {name}, {edit} | {corpus} | {other} | Parameters | Seconds | Peak GB |")
    print("|---|---|---|---|---|---|")
    before = bits(source)
    print_row("Base", source)
    print_row("Edited", scratch / "edited")
    for tuning in (one for one in given.tunings if one != "rows" or step == "extend"):
        tune = "rows" if tuning == "rows" else "model"
        settings = Calibrate(tokens=given.tokens, tune=tune, replay=given.replay)
        model, target = scratch / ("same" if tuning == "control" else "edited"), scratch / tuning
        cost = pool.submit(timed_calibration, source, model, settings, sample, target).result()
        print_row("Control" if tuning == "control" else f"tune: {tuning}", target, cost)


def main():
    given, context = arguments(), multiprocessing.get_context("spawn")
    print("Bits per byte, and its change from the base with a 95% interval.")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for job in given.job or JOBS:
            with tempfile.TemporaryDirectory() as scratch:
                run_job(given, Path(scratch), pool, *job)


if __name__ == "__main__":
    main()
