"""The manual agrees with the product. test_founding_problems.py runs its snippets."""

import re

import pytest
import yaml

from manual import PAGES, blocks
from runs import CHECKOUT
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
    assumed = {entry["corpus"]: {"files": "any"} for entry in entries.values() if "corpus" in entry}
    whole = {**settings, "corpora": assumed | settings.get("corpora", {}), "tokenizers": entries}
    assert validate(Config, whole).entries


@pytest.mark.parametrize("page", sorted(CHECKOUT.glob("docs/recipes/*.md")), ids=lambda p: p.name)
def test_a_recipe_shows_its_example(page):
    example = CHECKOUT / "config/examples" / f"{page.stem}.yaml"
    assert [yaml.safe_load(example.read_text())] == list(map(yaml.safe_load, blocks(page, "yaml")))


@EACH_PAGE
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
