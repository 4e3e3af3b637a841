"""Imports follow docs/architecture.md: down its table, and never into another's feature."""

import ast
import re

from helpers.runs import CHECKOUT
from vocabsmith import features

PACKAGE = CHECKOUT / "workflow/vocabsmith"
TABLE = (CHECKOUT / "docs/architecture.md").read_text().partition("## Decisions")[0]
ROWS = {
    name: row
    for row, cell in enumerate(re.findall(r"^\| (`.*?) \|", TABLE, re.MULTILINE))
    for name in re.findall(r"`([\w.]+)`", cell)
}
FEATURES = [
    *(f"steps.{name}" for name in features.STEPS),
    *(f"outputs.{name}" for name in features.OUTPUTS),
    *(f"outputs.export.{name}" for name in features.RUNTIMES),
]
BUILT_ON_THE_MODEL = ("outputs.adapters", "outputs.calibration", "outputs.evaluation", "api")


def imports():
    """Each module, named from the package down, with each full name that it imports."""
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)


def own_imports():
    found = ((module, name.partition("vocabsmith.")) for module, name in imports())
    return [(m, name) for m, (other, _, name) in found if not (other or "__" in m[:2] + name[:2])]


def is_within(name, *parts):
    return any(f"{name}.".startswith(f"{part}.") for part in parts)


def test_a_part_imports_nothing_from_the_rows_below_it():
    def row(name):
        (found,) = (row for part, row in ROWS.items() if is_within(name, part))
        return found

    assert not [(module, name) for module, name in own_imports() if row(name) > row(module)]


def test_nothing_outside_a_feature_imports_it():
    assert not [
        (module, name)
        for module, name in own_imports()
        for feature in FEATURES
        if is_within(name, feature) and not is_within(module, feature)
        if not (feature == "outputs.model" and is_within(module, *BUILT_ON_THE_MODEL))
    ]


def test_libraries_that_change_stay_behind_one_door():
    def users(library):
        return {module for module, name in imports() if is_within(name, library)}

    assert users("tokenizers") == {"tokenizer.encoder"}
    assert all(is_within(module, "pipeline.snakefile", "cli") for module in users("snakemake"))
