"""The README's rule graph. To draw it with Graphviz, in tests/: python -m helpers.rule_graph"""

import re
import subprocess
import tempfile
from html import unescape
from pathlib import Path

import yaml

from helpers.manual import blocks
from helpers.runs import CHECKOUT, Project

DRAWING = CHECKOUT / "docs/rules.svg"
_STYLE = """
graph [bgcolor=white, pad=0.15, ranksep=0.2, nodesep=0.35]
node [shape=box, style="rounded,filled", color="#c9cfd8", fillcolor="#f5f6f8", fontcolor="#1c2230",
      fontname="Helvetica,Arial,sans-serif", fontsize=11, height=0.28, width=1.4]
edge [color="#5d6675", arrowsize=0.6]
subset, reorder [fillcolor="#dcf2e3", color="#17803a"]
{rank=same; subset; count_tokens}
"""


def real_edges(folder):
    """The arrows of `snakemake --rulegraph`, for the README's config."""
    project = Project(folder)
    project.write("my-text.txt", "".join(f"line {number}\n" for number in range(100)))
    graph = project.run(yaml.safe_load(blocks(CHECKOUT / "README.md", "yaml")[-1]), "--rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    return {(names[start], names[end]) for start, end in re.findall(r"(\d+) -> (\d+)", graph)}


def without_shortcuts(edges):
    """Leaves out each arrow that a longer path implies."""
    kept = set(edges)
    for start, end in sorted(edges):
        others, reached = kept - {(start, end)}, {start}
        while further := {b for a, b in others if a in reached} - reached:
            reached |= further
        if end in reached:
            kept = others
    return kept


def drawn_edges():
    return set(re.findall(r"<title>(\w+)->(\w+)</title>", unescape(DRAWING.read_text())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        arrows = [f"{a} -> {b}" for a, b in sorted(without_shortcuts(real_edges(Path(scratch))))]
    source = "\n".join(["digraph rules {", _STYLE, *arrows, "}"])
    subprocess.run(["dot", "-Tsvg", "-o", DRAWING], input=source, text=True, check=True)
