"""docs/recipes/tools.md in a real run, with English prose standing in for both languages."""

import gzip
import shutil

import pytest

from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.manual import blocks, example, run_snippets
from helpers.real_tokenizers import REVISIONS, real_folder
from helpers.runs import CHECKOUT, Project


@pytest.mark.slow
def test_the_snippets_show_what_the_recipe_makes(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    real_folder("smollm2", weights=True)
    project, config = Project(tmp_path), example("tools")
    shutil.copytree(CHECKOUT / "config", tmp_path / "config")
    for language in ("portuguese", "english"):
        rows = as_jsonl({"text": text} for text in prose())
        project.write(f"data/{language}.jsonl.gz", gzip.compress(rows.encode()))
    config["tokenizers"]["smol"]["revision"] = REVISIONS["smollm2"]
    project.run(config)
    monkeypatch.chdir(tmp_path)
    outcome = run_snippets(CHECKOUT / "docs/recipes/tools.md")
    assert outcome.attempted and not outcome.failed

    pytest.importorskip("accelerate")
    (loop,) = blocks(CHECKOUT / "docs/recipes/tools.md", "python")
    exec(loop.replace("max_steps=30", "max_steps=3, logging_steps=1"), names := {})
    first, _, last, _ = names["trainer"].state.log_history
    assert last["loss"] < first["loss"] and (tmp_path / "tuned/adapter_config.json").exists()
