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
    assert drawn_edges() == without_shortcuts(real_edges(tmp_path)), "run tests/rule_graph.py"


def test_the_architecture_pages_step_can_be_added_as_it_says(tmp_path):
    page, project = (CHECKOUT / "docs/architecture.md").read_text(), Project(tmp_path)
    section = page.partition("## Adding a step")[2].partition("\n## ")[0]
    shutil.copytree(CHECKOUT / "workflow", tmp_path / "workflow")
    shutil.copy(CHECKOUT / "Snakefile", tmp_path)
    package, rules = tmp_path / "workflow/vocabsmith", tmp_path / "workflow/rules/steps"
    (folder := package / "steps/shuffle").mkdir()
    sources = ["", *re.findall(r"```python\n(.*?) *```", section, re.S)]
    for name, source in zip(("__init__", "settings", "step", "checks"), sources, strict=True):
        (folder / f"{name}.py").write_text(dedent(source))
    rule = (rules / "special.smk").read_text()
    (rules / "shuffle.smk").write_text(rule.replace("special", "shuffle"))
    listed = (package / "features.py").read_text()
    (package / "features.py").write_text(listed.replace("STEPS = (", 'STEPS = ("shuffle",'))
    project.write("list.txt", "\n".join("abcdefg"))
    steps = [{"vocab": {"file": "list.txt"}}, "shuffle"]
    project.write("config.json", json.dumps({"tokenizers": {"mixed": {"steps": steps}}}))
    project.environment["PYTHONPATH"] = str(package.parent)
    project.execute([sys.executable, "-m", "snakemake", "-c2", "--configfile", "config.json"])
    tokens = project.table("mixed", "frequencies")["token"]
    assert tokens[:7] != list("abcdefg") and set(tokens) > set("abcdefg")
    assert "same_tokens" in [check["name"] for check in project.json("mixed")["checks"]]
