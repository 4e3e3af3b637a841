"""Exports in real runs, with a base and a source that are files on the Hub."""

import pytest

from helpers.exporting import CORPORA, CUT, write_corpus
from helpers.runs import Project
from helpers.stand_in_hub import StandInHub
from outputs.export.gguf.cases import need

pytestmark = pytest.mark.slow


def test_a_gguf_file_on_the_hub_is_the_base_and_the_source(tmp_path):
    need()
    pytest.importorskip("torch")
    from outputs.export.gguf.models import convert, save_llama

    write_corpus(tmp_path)
    model = convert(save_llama(tmp_path / "base", "llama2"), tmp_path / "model.gguf").read_bytes()
    with StandInHub() as hub:
        commit = hub.publish("acme/llama", {"q8.gguf": model, "f16.gguf": b""}, kind="model")
        project = Project(tmp_path, hub.environment(tmp_path / "hf"))
        export = {"gguf": {"source": "q8.gguf"}, "sentencepiece": True}
        entry = {"base": "acme/llama/q8.gguf", "corpus": "c", "steps": CUT[:1], "export": export}
        config = {"corpora": CORPORA, "tokenizers": {"small": entry}}
        project.run(config, "--", "results/small/export/tokenizer.model")
        assert hub.downloads() == ["q8.gguf"]
        folder = project.results / "small/export"
        assert {file.name for file in folder.iterdir()} == {"model.gguf", "tokenizer.model"}
        verdicts = {check["name"]: check["passed"] for check in project.json("small")["checks"]}
        assert {*verdicts.values()} == {True}
        assert verdicts.keys() >= {"import", "export_gguf", "export_sentencepiece", "gguf_loads"}
        source = project.json("small", "manifest.json")["inputs"]["gguf_source"]
        assert source == {"repository": "acme/llama", "commit": commit, "file": "q8.gguf"}

        project.write("results/small/export/notes.txt", "mine")
        del export["gguf"]
        project.run(config)
    assert {file.name for file in folder.iterdir()} == {"tokenizer.model"}
    assert (project.results / "small/edited-1/export/notes.txt").read_text() == "mine"
