"""workflow/Snakefile, where the Snakemake workflow catalog looks for the workflow."""

import sys

import pytest

from helpers.runs import CHECKOUT, Project

SNAKEFILE = CHECKOUT / "workflow/Snakefile"
# Declares the module as snakedeploy does: with the whole config, and no prefix on the rules.
DEPLOYED = f"""\
configfile: "config.yaml"

module vocabsmith:
    snakefile: {str(SNAKEFILE)!r}
    config: config

use rule * from vocabsmith
"""


@pytest.mark.parametrize(
    "options", [[], ["-s", SNAKEFILE, "--configfile", "config.yaml"]], ids=["deployed", "direct"]
)
def test_it_makes_every_result_by_default(tmp_path, options):
    project = Project(tmp_path)
    project.write("workflow/Snakefile", DEPLOYED)
    project.write("list.txt", "a\nb\n")
    project.write("config.yaml", "tokenizers: {letters: {steps: [vocab: {file: list.txt}]}}")
    project.execute([sys.executable, "-m", "snakemake", "--cores", "1", *options])
    assert project.table("letters", "frequencies")["token"][:2] == ["a", "b"]
    assert (project.results / "index.html").exists()
