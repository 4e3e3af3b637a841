"""The report advises `weights` and `evaluate` only where the base has a model to edit."""

import shutil
from pathlib import Path

import pytest

from helpers.families import small_tokenizer
from helpers.jobs import last_built, planned
from helpers.tiny_models import edit_json
from vocabsmith.hub import Repository
from vocabsmith.tokenizer.files import save_tokenizer

CUT = [{"subset": {"size": 400, "by": "random"}}]
BASES = {
    "a model": ({"model_type": "gpt2"}, "model.safetensors", True),
    "a tokenizer alone": (None, None, False),
    "a config without weights": ({"model_type": "gpt2"}, None, False),
    "pickled weights": ({"model_type": "gpt2"}, "pytorch_model.bin", False),
    "a model that is refused": ({"model_type": "canine"}, "model.safetensors", False),
}


@pytest.mark.parametrize("place", ["folder", "hub", "entry"])
@pytest.mark.parametrize("name", BASES)
def test_weights_are_advised_only_if_they_would_be_written(name, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config, weights, is_advised = BASES[name]
    save_tokenizer(small_tokenizer("byte-level"), base := Path("base"))
    if config:
        edit_json(base / "config.json", **config)
    if weights:
        (base / weights).touch()
    entries = {"first": {"base": "base"}} if place == "entry" else {}
    if place == "hub":
        files = Path(shutil.move(base, "snapshot"))
        repository = Repository("0" * 40, [file.name for file in files.iterdir()], 1)
        monkeypatch.setattr("vocabsmith.pipeline.keys.remotes.resolve", lambda *_, **__: repository)
        monkeypatch.setattr("vocabsmith.pipeline.planning.base_jobs.fetch_files", lambda *_: files)
    named = {"folder": "base", "hub": "acme/base", "entry": "first"}[place]
    plan = planned({}, **entries, cut={"base": named, "steps": CUT})
    page = (last_built(plan, "write_report") / "report.html").read_text()
    assert "ids moved" in page
    assert ("weights: true" in page, "evaluate: true" in page) == (is_advised, is_advised)
