"""The time and memory of editing a GGUF file, beside the gguf library's own tool for copying one.

    python benchmarks/gguf_edit.py BASE SOURCE.gguf CORPUS [--size 16000] [--times 16]

The second round repeats the source's layers `--times` times, to show that memory does not grow.
"""

import argparse
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from measuring import measure, print_heading, print_row


def prepare(base, source, corpus, size, times):
    import vocabsmith
    from vocabsmith.outputs.export.gguf.gguf_file import Gguf

    draft, model = vocabsmith.load(base), Gguf.read(Path(source), source)
    draft.save("base")
    draft.subset(Path(corpus), size=int(size)).reorder(Path(corpus)).save("result")
    layers = [tensor for tensor in model.tensors if tensor.name.startswith("blk.")]
    more = [replace(t, name=f"{t.name}.{n}") for n in range(1, int(times)) for t in layers]
    Gguf(model.fields, model.tensors + more).write(Path("deep.gguf"))


def edit(source):
    from vocabsmith.outputs.export.gguf.jobs import write_gguf

    file, base = Path(source), Path("base")
    with tempfile.TemporaryDirectory(dir=".") as folder:
        outputs = Path(folder, "export"), Path(folder, "part.json")
        write_gguf(file.parent, file.name, source, base, base, Path("result"), None, None, *outputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    for name in ("source", "corpus"):
        parser.add_argument(name, type=lambda name: Path(name).resolve())
    parser.add_argument("--size", type=int, default=16000)
    parser.add_argument("--times", type=int, default=16)
    given = parser.parse_args()
    base = Path(given.base).resolve() if Path(given.base).exists() else given.base
    child = [sys.executable, __file__]
    copy = [sys.executable, "-m", "gguf.scripts.gguf_new_metadata", "--force", "--general-name=a"]
    print_heading("CPU time over copying")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        measure([*child, "--prepare", base, given.source, given.corpus, given.size, given.times])
        for source in (given.source, Path("deep.gguf")):
            theirs, ours = (
                measure([*copy, source, "copy.gguf"]),
                measure([*child, "--edit", source]),
            )
            size = f"{source.stat().st_size / 1e6:,.0f} MB"
            print_row(f"{size}: gguf-new-metadata", theirs, "1")
            print_row(f"{size}: vocabsmith", ours, f"{ours.cpu / theirs.cpu:.2f}")


if __name__ == "__main__":
    if work := {"--prepare": prepare, "--edit": edit}.get("".join(sys.argv[1:2])):
        work(*sys.argv[2:])
    else:
        main()
