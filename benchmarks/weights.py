"""The time and memory of rewriting a model's weights, beside loading only its tokenizers.

    python benchmarks/weights.py BASE

Each edit adds one special token, so the tables that are written are as large as the base's.
"""

import argparse
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from measuring import ONE_THREAD, measure, print_heading, print_row

EDITS = {
    "Tokenizers and config alone": None,
    "`weights`": {},
    "`reset: untrained`": {"reset": "untrained"},
    "`reset` of 1,000 tokens, padded": {"reset": 1000, "multiple": 128},
}


def prepare(name):
    import vocabsmith
    from vocabsmith.locating import locate

    Path("source").symlink_to(locate(name, weights=True).resolve())
    draft = vocabsmith.load("source")
    draft.save("base")
    draft.special(add=["<|added|>"]).save("result")


def write(edit):
    from vocabsmith.model.folder import ModelFolder
    from vocabsmith.outputs.model.weights import write_model
    from vocabsmith.tokenizer.loading import reload_tokenizer

    base, result = reload_tokenizer(Path("base")), reload_tokenizer(Path("result"))
    Path("table").write_text(str(ModelFolder(Path("source")).matrices[0].tensor.size))
    if (settings := EDITS[edit]) is None:
        return
    if isinstance(count := settings.get("reset"), int):
        settings["reset"] = base.tokens[-count:]
    with tempfile.TemporaryDirectory(dir=".") as target:
        write_model(Path("source"), base, result, Path(target), "the base", **settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    name, child = parser.parse_args().base, [sys.executable, Path(__file__).resolve()]
    name = Path(name).resolve() if Path(name).exists() else name
    print_heading("Tables above the first row")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        measure([*child, "--prepare", name])
        costs = {edit: measure([*child, "--write", edit], environment=ONE_THREAD) for edit in EDITS}
        table, least = int(Path("table").read_text()) / 1e6, next(iter(costs.values())).megabytes
    for edit, cost in costs.items():
        print_row(edit, cost, f"{(cost.megabytes - least) / table:.2f}")


if __name__ == "__main__":
    if work := {"--prepare": prepare, "--write": write}.get("".join(sys.argv[1:2])):
        work(*sys.argv[2:])
    else:
        main()
