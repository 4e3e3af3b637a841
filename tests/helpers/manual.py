"""The code blocks of the README and the docs."""

import doctest
import re

import yaml

from helpers.runs import CHECKOUT

PAGES = [
    CHECKOUT / "README.md",
    *sorted(CHECKOUT.glob("docs/**/*.md")),
    *(CHECKOUT / folder / "README.md" for folder in ("config", "results")),
]


def example(name):
    return yaml.safe_load((CHECKOUT / f"config/examples/{name}.yaml").read_text())


def run_snippets(page):
    """Runs a page's `pycon` blocks in the working directory."""
    source = "\n".join(blocks(page, "pycon"))
    test = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0)
    return doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
