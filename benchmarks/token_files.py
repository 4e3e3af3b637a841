"""The speed and memory of `tokenize`, beside a plain loop over `tokenizers`.

    python benchmarks/token_files.py CORPUS... [--bases NAME...] [--times 4]

Both sides start from the same Arrow shards, on one thread, and must write the same train.bin.
vocabsmith's time adds up its real jobs, start-up included. The first base is run again on the
corpus repeated `--times` times, to show that memory does not grow.
"""

import argparse
import filecmp
import json
import sys
import tempfile
from contextlib import chdir
from itertools import chain
from pathlib import Path

from measuring import ONE_THREAD, Cost, measure, print_heading, print_row

# By rule: the inputs that it may lack, and its outputs.
RULES = {
    "read_files": (["downloads", "base"], {"shard": "shard"}),
    "encode_shard": ([], {"piece": "piece"}),
    "write_tokens": ([], {"tokens": "tokens", "lengths": "lengths"}),
    "check_tokens": ([], {"report-part": "report_part.json"}),
}


def plan(base, *files):
    """Write each job's command to commands.json."""
    from vocabsmith.cache.store import write_atomically
    from vocabsmith.config.root import Config
    from vocabsmith.jsonfiles import serialized
    from vocabsmith.pipeline.plan import make_plan

    tokenize = {"corpus": "text", "formats": ["datasets", "bin", "megatron"], "length": 1024}
    corpora = {"text": {"files": list(files), "holdout": 0}}
    entries = {"result": {"base": base, "tokenize": tokenize}}
    planned, commands = make_plan(Config(corpora=corpora, tokenizers=entries)), []
    for job in (job for job in planned.jobs.values() if job.rule in RULES):
        write_atomically(planned.results.job_file(job.key), serialized(job))
        absent, outputs = RULES[job.rule]
        paths = {name: [] for name in absent} | job.inputs
        paths |= {name: [job / file] for name, file in outputs.items()}
        options = [[f"--{name}", *(f"results/{p}" for p in found)] for name, found in paths.items()]
        commands.append([job.rule, ["results", job.key, "--log", "job.log", *chain(*options)]])
    Path("commands.json").write_text(json.dumps(commands))


def plain():
    """What a script of one's own would do."""
    import numpy as np
    import tokenizers

    from vocabsmith.corpus.shards import Shard

    commands = json.loads(Path("commands.json").read_text())
    (folder,) = Path().glob("results/.store/read_base/*/tokenizer")
    library = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    end = library.token_to_id(
        json.loads((folder / "tokenizer_config.json").read_text())["eos_token"]
    )
    kind = "<u2" if library.get_vocab_size() <= 1 << 16 else "<u4"
    with Path("plain.bin").open("wb") as file:
        for shard in (Shard(Path(words[-1])) for rule, words in commands if rule == "read_files"):
            for texts in (batch["text"].to_pylist() for batch in shard.read("train")):
                for start in range(0, len(texts), 100):
                    rows = library.encode_batch_fast(texts[start : start + 100], False, False)
                    np.fromiter(chain(*([*row.ids, end] for row in rows)), kind).tofile(file)


def costs(base, files):
    """By rule. Everything runs in a child, which starts with its parent's peak memory."""
    measure([sys.executable, __file__, "--plan", base, *files])
    found = dict.fromkeys(RULES, Cost())
    for rule, words in json.loads(Path("commands.json").read_text()):
        command = [sys.executable, "-m", "vocabsmith.pipeline.jobs", *words]
        found[rule] += measure(command, environment=ONE_THREAD)
    (part,) = Path().glob("results/.store/check_tokens/*/report_part.json")
    if not all(check["passed"] for check in json.loads(part.read_text())["checks"]):
        sys.exit(f"{base}: a check failed: {part.read_text()}")
    del found["read_files"]
    return found


def compare(base, files, *, by_rule):
    found = costs(base, files)
    theirs = measure([sys.executable, __file__, "--plain"], environment=ONE_THREAD)
    if not filecmp.cmp("plain.bin", *Path().glob("results/.store/*/*/tokens/train.bin"), False):
        sys.exit(f"{base}: the ids differ")
    ours = sum(found.values(), Cost())
    print_row(f"{Path(base).name}: plain loop", theirs, "1")
    print_row(f"{Path(base).name}: vocabsmith", ours, f"{theirs.cpu / ours.cpu:.1f}×")
    for rule, cost in found.items() if by_rule else ():
        print_row(f"of which {rule}", cost)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--bases", nargs="+", default=["openai-community/gpt2"])
    parser.add_argument("--times", type=int, default=4)
    arguments = parser.parse_args()
    bases = [str(Path(b).resolve()) if Path(b).exists() else b for b in arguments.bases]
    print_heading("Faster by")
    for base in bases:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            compare(base, arguments.corpus, by_rule=base == bases[0])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        links = []
        for number, file in enumerate(arguments.corpus * arguments.times):
            links.append(Path(f"{number}-{file.name}"))
            links[-1].symlink_to(file)
        for rule, cost in costs(bases[0], links).items():
            print_row(f"{arguments.times} times the text: {rule}", cost)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--plan"]:
        plan(*sys.argv[2:])
    elif sys.argv[1:] == ["--plain"]:
        plain()
    else:
        main()
