"""docs/datasets.md's shortlist, from a real run."""

import json

import pytest
import tokenizers
import yaml

from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.manual import blocks
from helpers.real_tokenizers import REVISIONS, real_folder
from helpers.runs import CHECKOUT, Project

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("draft"))
    (shown,) = (b for b in blocks(CHECKOUT / "docs/datasets.md", "yaml") if "shortlist:" in b)
    chats = (
        [{"role": "user", "content": "Привет, мир"}, {"role": "assistant", "content": text}]
        for text in (text[:600] for text in prose())
    )
    project.write("chats.jsonl", as_jsonl({"messages": chat} for chat in chats))
    config = yaml.safe_load(shown)
    real_folder("smollm2")
    config["tokenizers"]["draft"]["revision"] = REVISIONS["smollm2"]
    project.run(config, "--", "results/draft/shortlist/ids.json")
    return project


def test_the_draft_vocabulary_suits_the_model(project):
    folder, base = project.results / "draft/shortlist", real_folder("smollm2")
    ids, config = (
        project.json("draft", "shortlist/ids.json"),
        json.loads((base / "config.json").read_text()),
    )
    assert len(ids) == 4096 and config["eos_token_id"] in ids
    tokenizer = tokenizers.Tokenizer.from_file(str(base / "tokenizer.json"))
    assert not {*tokenizer.encode("<|im_start|>Привет").ids} & {*ids[:1000]}
    assert len(torch.load(folder / "eagle3.pt")["t2d"]) == config["vocab_size"]


def test_the_report_shows_its_coverage(project):
    coverage = project.json("draft")["metrics"]["shortlist"]["coverage"]
    page = (project.results / "draft/report.html").read_text()
    assert 0.7 < coverage < 1 and f"cover {coverage:.2%} of" in page and "Ids listed" in page
