"""The README's and the examples' configs in one real run, and the manual's snippets after it."""

import importlib.util
import re
import shlex
import shutil
from html import unescape

import pandas as pd
import pytest
import yaml
from huggingface_hub import ModelCard
from transformers import AutoTokenizer

from helpers.families import prose
from helpers.manual import PAGES, blocks, run_snippets
from helpers.real_tokenizers import REPOSITORIES, REVISIONS, real_folder
from helpers.runs import CHECKOUT, Project

pytestmark = pytest.mark.slow

SENTENCE, GPT2_IDS = "Hello, my dog is cute", [15496, 11, 616, 3290, 318, 13779]
PINNED = {REPOSITORIES[name]: revision for name, revision in REVISIONS.items()}
HAS_TORCH = importlib.util.find_spec("torch") is not None
# These examples need a dataset, text in data/ or a large model.
NEED_DATA = {"tinystories", "bucket", "choose", "embedder", "fair", "llama-cpp", "tools"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("manual"))
    shutil.copytree(CHECKOUT / "config", project.folder / "config")
    project.write("my-text.txt", "\n".join(prose()))
    examples = [p for p in CHECKOUT.glob("config/examples/*.yaml") if p.stem not in NEED_DATA]
    config = {"corpora": {}, "tokenizers": {}}
    pages = [PAGES[0], *[CHECKOUT / "docs/extend.md", CHECKOUT / "docs/models.md"] * HAS_TORCH]
    # A page's snippets use its last config.
    shown = [blocks(page, "yaml")[-1] for page in pages]
    for text in (*shown, *(path.read_text() for path in sorted(examples))):
        for section, entries in yaml.safe_load(text).items():
            config[section] |= entries
    only_the = {"fraction": 0.00002, "ids": "keep", "dropped": "replace", "replacement": "the"}
    config["tokenizers"]["the"] = config["tokenizers"]["tenth"] | {"steps": [{"subset": only_the}]}
    real_folder("gpt2", weights=True)
    for entry in config["tokenizers"].values():
        for settings in (entry, *(s["adopt"] for s in entry.get("steps", []) if "adopt" in s)):
            if revision := PINNED.get(settings.get("base") or settings.get("tokenizer")):
                settings["revision"] = revision
    project.shown = project.run(config)
    return project


def loaded(project, name):
    return AutoTokenizer.from_pretrained(project.results / name / "tokenizer")


def test_a_fraction_of_the_vocabulary_with_the_model_unchanged(project):
    base, text = AutoTokenizer.from_pretrained(real_folder("gpt2")), "the cat is nice"
    the, cat, tenth = (loaded(project, name) for name in ("the", "the-cat", "tenth"))
    assert the.decode(the.encode(text), skip_special_tokens=True) == "the the the the"
    assert cat.encode(text) == [1169, 3797, 262, 262]
    assert cat.encode("other") == [262]
    assert len(the) == len(cat) == len(tenth) == 50257
    assert tenth.encode(text) != base.encode(text) and base.decode(tenth.encode(text)) == text


def test_ids_by_frequency(project):
    base = AutoTokenizer.from_pretrained(real_folder("gpt2"))
    ranked, top = loaded(project, "ranked"), loaded(project, "top")
    base_ids = {
        n: pd.read_feather(project.results / n / "id_map.arrow").base_id for n in ("ranked", "top")
    }
    assert base_ids["ranked"][ranked.encode(SENTENCE)].tolist() == GPT2_IDS
    assert sorted(base_ids["ranked"]) == list(range(50257))
    assert ranked.get_vocab().keys() == base.get_vocab().keys()
    assert len(top) == 10000
    assert base.decode(base_ids["top"][top.encode(SENTENCE)].tolist()) == SENTENCE
    for name in base_ids:
        counts = pd.read_feather(project.results / name / "frequencies.arrow")["count"]
        assert counts.dtype == "int64" and counts.is_monotonic_decreasing and counts[0] > 0


@pytest.mark.parametrize("name", ["own", "tenth"])
def test_the_report_shows_loading_code_that_works(project, name, monkeypatch):
    page = (project.results / name / "report.html").read_text()
    monkeypatch.chdir(project.folder)
    exec(unescape(re.search("<pre>(.*?)</pre>", page, re.DOTALL)[1]), names := {})
    tokenizer = names["tokenizer"]
    assert len(tokenizer) == {"own": 8000, "tenth": 50257}[name]
    assert tokenizer.decode(tokenizer.encode("The unhappiest cat")) == "The unhappiest cat"


@pytest.mark.skipif(not HAS_TORCH, reason="needs torch")
def test_distilgpt2_drafts_for_smollm2(project, monkeypatch):
    import torch
    from transformers import AutoModelForCausalLM

    monkeypatch.chdir(project.folder)
    card = ModelCard.load("results/draft/model/README.md")
    assert (card.data.base_model, card.data.license) == ("distilbert/distilgpt2", "apache-2.0")
    assert "| Tokens | 50,257 | 49,152 |" in card.text
    exec(re.search("```python\n(.*?)```", card.text, re.DOTALL)[1], names := {})
    folder = real_folder("smollm2", weights=True)
    target, passes = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32), []
    asked = names["tokenizer"]("One of the most", return_tensors="pt") | {"max_new_tokens": 16}
    alone = target.generate(**asked)
    target.register_forward_hook(lambda *_: passes.append(1))
    assert target.generate(**asked, assistant_model=names["model"]).tolist() == alone.tolist()
    assert len(passes) < 16


def test_a_hand_written_vocabulary(project):
    entries, music = (CHECKOUT / "config/music.txt").read_text().split(), loaded(project, "music")
    assert music.encode(" ".join(entries)) == list(range(len(entries)))
    batch = music([" ".join(entries), "Bar"], truncation=True, max_length=8, padding=True)
    assert batch["input_ids"] == [list(range(8)), [0] + [music.pad_token_id] * 7]


@pytest.mark.skipif(not HAS_TORCH, reason="needs torch")
def test_a_masked_language_model_collator_takes_the_hand_written_vocabulary(project):
    from transformers import DataCollatorForLanguageModeling

    music = loaded(project, "music")
    collator = DataCollatorForLanguageModeling(music, mlm_probability=1.0, seed=1)
    assert collator([music("Bar C#4"), music("Bar")])["labels"].tolist() == [[0, 28], [0, -100]]


def test_the_smiles_example_shows_what_its_list_misses(project):
    uncovered = project.json("smiles")["metrics"]["list_coverage"]["uncovered"]
    assert sorted(uncovered) == [["[Cl-]", 1], ["[Na+]", 1]]


def test_the_run_ends_with_a_line_per_result(project):
    line = r"^top +passed +50,257 → 10,000 tokens +[\d.]+ → [\d.]+ bytes per token +results/top/rep"
    assert re.search(line, project.shown[-4000:], re.MULTILINE)
    assert project.json("top")["metrics"]["own_class"]["identical"] is True
    assert project.json("the")["metrics"]["own_class"]["identical"] is False


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(p, "pycon") and p.stem not in NEED_DATA],
    ids=lambda p: p.name,
)
def test_the_manuals_snippets(project, page, monkeypatch):
    if page.name in ("README.md", "extend.md", "models.md") and not HAS_TORCH:
        pytest.skip("generating text needs torch")
    monkeypatch.chdir(project.folder)
    outcome = run_snippets(page)
    assert outcome.attempted and not outcome.failed


def test_the_manuals_console_session(project):
    (session,) = (block for page in PAGES for block in blocks(page, "console"))
    command, _, expected = session.partition("\n")
    assert project.vocabsmith(*shlex.split(command)[2:]).endswith(expected)
