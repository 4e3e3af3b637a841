"""The manual agrees with the product. test_founding_problems.py runs its snippets."""

import json
import re
import shutil
import sys
from textwrap import dedent

import pytest
import yaml

from helpers.manual import PAGES, blocks, example
from helpers.real_tokenizers import real_folder
from helpers.rule_graph import drawn_edges, real_edges, without_shortcuts
from helpers.runs import CHECKOUT, Project
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate

EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
CONFIGS = [
    settings
    for page in PAGES
    for settings in map(yaml.safe_load, blocks(page, "yaml"))
    if settings.keys() & {"corpora", "tokenizers"}
]


@pytest.mark.parametrize("settings", CONFIGS)
def test_every_config_is_valid(settings):
    entries = settings.get("tokenizers", {"any": {"base": "base"}})
    named = (name for e in entries.values() for name in (e.get("corpus"), *e.get("test_on", ())))
    assumed = {name: {"files": "any"} for name in named if name}
    whole = {**settings, "corpora": assumed | settings.get("corpora", {}), "tokenizers": entries}
    assert validate(Config, whole).entries


@pytest.mark.parametrize("page", sorted(CHECKOUT.glob("docs/recipes/*.md")), ids=lambda p: p.name)
def test_a_recipe_shows_its_example(page):
    assert [example(page.stem)] == list(map(yaml.safe_load, blocks(page, "yaml")))


@EACH_PAGE
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\]\((docs/[^)#]*\.md)", PAGES[0].read_text())
    assert {CHECKOUT / file for file in linked} == set(CHECKOUT.glob("docs/**/*.md"))


@pytest.mark.slow
def test_the_drawing_is_the_real_rule_graph(tmp_path):
    real_folder("gpt2")
    assert drawn_edges() == without_shortcuts(real_edges(tmp_path)), "draw it again"


VOCAB = {"vocab": {"file": "list.txt"}}


def extensible_copy(folder, heading):
    """A copy of the workflow, and the code blocks under a heading of the architecture page."""
    page = (CHECKOUT / "docs/architecture.md").read_text()
    section = page.partition(f"## {heading}")[2].partition("\n## ")[0]
    shutil.copytree(CHECKOUT / "workflow", folder / "workflow")
    shutil.copy(CHECKOUT / "Snakefile", folder)
    return Project(folder), list(map(dedent, re.findall(r"```\w+\n(.*?) *```", section, re.S)))


def run_with(project, features, name, entry):
    """Add a name to one of the lists of features, and make the entry `mixed`."""
    file = project.folder / "workflow/vocabsmith/features.py"
    file.write_text(file.read_text().replace(f"{features} = (", f'{features} = ("{name}",'))
    project.write("list.txt", "\n".join("abcdefg"))
    project.write("config.json", json.dumps({"tokenizers": {"mixed": entry}}))
    project.environment["PYTHONPATH"] = str(project.folder / "workflow")
    project.execute([sys.executable, "-m", "snakemake", "-c2", "--configfile", "config.json"])


@pytest.mark.slow
def test_the_architecture_pages_step_can_be_added_as_it_says(tmp_path):
    project, sources = extensible_copy(tmp_path, "Adding a step")
    for name, source in zip(
        ("__init__", "settings", "step", "checks"), ["", *sources], strict=True
    ):
        project.write(f"workflow/vocabsmith/steps/shuffle/{name}.py", source)
    rule = (tmp_path / "workflow/rules/steps/special.smk").read_text()
    project.write("workflow/rules/steps/shuffle.smk", rule.replace("special", "shuffle"))
    run_with(project, "STEPS", "shuffle", {"steps": [VOCAB, "shuffle"]})
    tokens = project.table("mixed", "frequencies")["token"]
    assert tokens[:7] != list("abcdefg") and set(tokens) > set("abcdefg")
    assert "same_tokens" in [check["name"] for check in project.json("mixed")["checks"]]


@pytest.mark.slow
def test_the_architecture_pages_output_can_be_added_as_it_says(tmp_path):
    project, (settings, plan, template, rule) = extensible_copy(tmp_path, "Adding an output")
    folder = "workflow/vocabsmith/outputs/token_list"
    files = {"__init__.py": "", "settings.py": settings, "plan.py": plan}
    for name, source in (files | {"templates/report.html": template}).items():
        project.write(f"{folder}/{name}", source)
    project.write("workflow/rules/outputs/token_list.smk", rule)
    run_with(project, "OUTPUTS", "token_list", {"steps": [VOCAB], "token_list": True})
    assert (project.results / "mixed/tokens.txt").read_text().startswith('"a"\n"b"\n')
    assert "Token list" in (project.results / "mixed/report.html").read_text()
    assert "token_list" in [check["name"] for check in project.json("mixed")["checks"]]
