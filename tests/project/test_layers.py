"""Imports run one way: down the table in docs/architecture.md."""

import ast
import re

from helpers.runs import CHECKOUT

PACKAGE = CHECKOUT / "workflow/vocabsmith"
TABLE = (CHECKOUT / "docs/architecture.md").read_text().partition("## Decisions")[0]
LAYER = {
    name: level
    for level, cell in enumerate(re.findall(r"^\| (`.*?) \|", TABLE, re.MULTILINE))
    for name in re.findall(r"`(\w+)`", cell)
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def modules():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not part.startswith("__"):
            yield part, path


def test_a_part_imports_only_from_those_above_it():
    upward = [
        (path.name, name)
        for part, path in modules()
        for name in imports(path)
        if name[0] == "vocabsmith" and name[1] != "__version__" and LAYER[name[1]] > LAYER[part]
    ]
    assert not upward


def test_libraries_that_change_stay_behind_one_door():
    def users(library):
        return {(part, p.name) for part, p in modules() if any(n[0] == library for n in imports(p))}

    assert users("tokenizers") == {("tokenizer", "encoder.py")}
    assert {part for part, _ in users("snakemake")} <= {"workarounds", "cli"}
