"""The manual's exports in one real run, and their files in llama.cpp and Node."""

import json
import subprocess

import numpy as np
import pytest
import yaml

from helpers.families import prose
from helpers.manual import blocks, example
from helpers.real_runtimes import need_llama_cpp, node
from helpers.real_tokenizers import REVISIONS, real_folder
from helpers.runs import CHECKOUT, Project

pytestmark = pytest.mark.slow

PAGE, RECIPE = CHECKOUT / "docs/deploying.md", CHECKOUT / "docs/recipes/llama-cpp.md"
ONNX_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    need_llama_cpp()
    pytest.importorskip("torch")
    from helpers.gguf_models import convert

    project = Project(tmp_path_factory.mktemp("deploying"))
    convert(real_folder("smollm2", weights=True), project.folder / "base-q8.gguf", pre="smollm")
    project.write("my-text.txt", "\n".join([*prose()[:100], "It was a dark night.\n" * 20]))
    small, embedder, _ = map(yaml.safe_load, blocks(PAGE, "yaml"))
    entries = small["tokenizers"] | example("llama-cpp")["tokenizers"] | embedder["tokenizers"]
    for entry, name in zip(entries.values(), ("gpt2", "smollm2", "minilm"), strict=True):
        entry["revision"] = REVISIONS[name]
    entry["export"]["onnx"]["revision"] = ONNX_REVISION
    corpora = {name: {"files": "my-text.txt"} for name in ("books", "english", "manuals", "mine")}
    targets = "small/export", "chat/export/model.gguf", "embedder/export/onnx"
    config = {"corpora": corpora, "tokenizers": entries}
    project.run(config, "--", *(f"results/{target}" for target in targets))
    return project


def test_every_check_ran_and_the_reports_give_the_manuals_sizes(project):
    for name, setting, sizes in [("chat", "gguf", [145, 123]), ("embedder", "onnx", [23, 14])]:
        report = project.json(name)
        assert {check["passed"] for check in report["checks"]} == {True}
        before, after = report["metrics"]["exports"][setting]["file_bytes"].values()
        assert [round(before / 1e6), round(after / 1e6)] == sizes
        assert f"from {sizes[0]} to {sizes[1]} MB" in PAGE.read_text() + RECIPE.read_text()
        assert f"→ {after / 1e6:.1f} MB" in (project.results / name / "report.html").read_text()
    rows = {row["runtime"]: row["status"] for row in project.json("chat")["metrics"]["runtimes"]}
    assert (rows["llama.cpp"], rows["tiktoken"]) == ("exported", "differs")


def test_the_first_example_writes_both_formats(project):
    passed = {check["name"] for check in project.json("small")["checks"] if check["passed"]}
    assert passed >= {"export_gguf", "export_tiktoken"}


def test_the_model_chats_and_stops_at_the_end_of_its_turn(project):
    command = ["llama-completion", "-m", project.results / "chat/export/model.gguf", "--jinja"]
    command += ["--single-turn", "--special", "--temp", "0", "-n", "200", "-c", "512", "-t", "1"]
    question = ["-p", "What is the capital of France? Answer in one word."]
    said = subprocess.check_output([*command, *question], stdin=subprocess.DEVNULL, text=True)
    answer = said.partition("<|im_start|>assistant")[2]
    assert "Paris" in answer and answer.split()[-3:] == ["[end", "of", "text]"]
    assert answer.count("<|im_end|>") == 1


def test_node_gives_the_vector_that_the_base_gives(project):
    sentence_transformers = pytest.importorskip("sentence_transformers")
    (script,) = blocks(PAGE, "js")
    (vector,) = json.loads(node(script, folder=project.folder))
    base = sentence_transformers.SentenceTransformer(str(real_folder("minilm", weights=True)))
    # The source is quantised to 8 bits, and the base is not.
    assert np.dot(vector, base.encode("It was a dark night.")) > 0.98
