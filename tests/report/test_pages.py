"""The pages of a real run, in headless Chromium."""

import shutil
from dataclasses import replace

import pytest

from helpers.corpus_files import as_jsonl
from helpers.families import prose, small_tokenizer
from helpers.runs import Project
from vocabsmith.checks.examples import Illustrations
from vocabsmith.report.arrow_tables import TokenTable
from vocabsmith.report.page import write_report_page
from vocabsmith.report.summary import Report
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.front_end import AddedToken

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MARKUP = ["</script>", "<!--", "<img src=x onerror=window.ran=1>", "{{ 7 * 7 }}", "$x^2$"]
PAGES = ["index.html", "my small-400/report.html"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project, base = Project(tmp_path_factory.mktemp("pages")), small_tokenizer("byte-level")
    added = tuple(AddedToken(token, special=False) for token in MARKUP)
    base = replace(base, tokens=(*base.tokens, *MARKUP), added=base.added + added)
    save_tokenizer(base, project.folder / "base")
    texts = [f"{' '.join(MARKUP)} café {'x' * 90} {text}" for text in prose()[:50]]
    project.write("<b>.jsonl", as_jsonl([{"text": text} for text in texts]))
    entry = {"base": "base", "corpus": "<i>", "steps": [{"subset": {"size": [400, 500]}}]}
    corpus = {"files": ["<b>.jsonl"], "holdout": 0.2}
    project.run({"corpora": {"<i>": corpus}, "tokenizers": {"my small": entry}})
    return project


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(project, browser):
    problems, pages = [], []

    def visit(name, width=1280, **options):
        address = (project.results / name).as_uri()
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.is_navigation_request() or problems.append(r.url))
        page.goto(address)
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not problems


def test_the_first_screen_answers_four_questions(visit):
    page = visit(PAGES[1])
    answers = {"verdict": "Yes", "change": "705 → 400", "cost": "more tokens", "loading": "Auto"}
    for name, answer in answers.items():
        box = page.locator(f"#{name}").bounding_box()
        assert answer in page.inner_text(f"#{name}") and box["y"] + box["height"] < 800
    assert page.locator("figure svg").count() == 4 and page.locator("#notes").count() == 0
    assert page.locator(".check").count() == page.locator(".check .good").count() > 5


def test_notes_are_on_the_first_screen_above_the_code(project, visit):
    name, note = "my small-400", "The base has a fault, and so has the result. " * 4
    report = replace(Report(**project.json(name)), notes=[note] * 3)
    table, manifest = TokenTable(small_tokenizer("wordlevel")), project.json(name, "manifest.json")
    write_report_page(
        project.results / "noted.html", report, manifest, table, Illustrations(), name
    )
    page = visit("noted.html")
    notes, code = (page.locator(f"#{card}").bounding_box() for card in ("notes", "loading"))
    assert notes["y"] + notes["height"] < code["y"] < 800
    assert "3 notes" in page.inner_text("#verdict")


def test_markup_in_tokens_texts_and_names_stays_text(visit):
    page = visit(PAGES[1])
    assert " ".join(MARKUP) in page.locator(".example .spans").first.inner_text()
    assert "<b>.jsonl" in page.inner_text("#provenance")
    for token in MARKUP:
        page.fill("#token-search", token)
        assert page.locator("#token-rows .token").all_inner_texts() == [token]
    assert page.locator("img, b, i").count() == 0 and page.evaluate("window.ran") is None


def test_tokens_are_readable_and_searchable(visit):
    page = visit(PAGES[1])
    page.fill("#token-search", " THE")
    assert " the" in page.locator("#token-rows .token").all_inner_texts()
    assert "Ġ" not in page.inner_text("#damaged") and page.locator("#dropped").count() == 0


def test_the_index_draws_the_sweep_and_leads_to_each_report(visit):
    page = visit(PAGES[0])
    assert page.locator("figure svg").count() == 2
    page.click("text=my small-500")
    assert page.inner_text("h1") == "my small-500"


@pytest.mark.parametrize("name", PAGES)
def test_a_phone_in_dark_mode(visit, name):
    page = visit(name, width=360, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    def brightness(selector, part):
        colour = page.eval_on_selector(selector, f"e => getComputedStyle(e).{part}")
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3

    assert brightness("body", "backgroundColor") < 50
    assert min(brightness("body", "color"), brightness("svg text", "fill")) > 200


def test_a_huge_vocabulary_stays_under_five_megabytes(project, tmp_path):
    name, words = "my small-400", small_tokenizer("wordlevel")
    table = TokenTable(replace(words, tokens=tuple(f"<語'{number}>" for number in range(150_000))))
    report, manifest = Report(**project.json(name)), project.json(name, "manifest.json")
    page = tmp_path / "report.html"
    write_report_page(page, report, manifest, table, Illustrations(), name)
    assert page.stat().st_size < 5_000_000 and "commonest of 150,000 tokens" in page.read_text()
