"""The manual's GGUF exports in one real run, and its chat model in llama.cpp."""

import subprocess

import pytest
import yaml

from helpers.families import prose
from helpers.manual import blocks, example
from helpers.real_tokenizers import REVISIONS, real_folder
from helpers.runs import CHECKOUT, Project
from outputs.export.gguf.cases import need

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    need()
    pytest.importorskip("torch")
    from outputs.export.gguf.models import convert

    project = Project(tmp_path_factory.mktemp("deploying"))
    convert(real_folder("smollm2", weights=True), project.folder / "base-q8.gguf", pre="smollm")
    project.write("my-text.txt", "\n".join([*prose()[:100], "It was a dark night.\n" * 20]))
    small = yaml.safe_load(blocks(CHECKOUT / "docs/deploying.md", "yaml")[0])
    entries = small["tokenizers"] | example("llama-cpp")["tokenizers"]
    for entry, name in zip(entries.values(), ("gpt2", "smollm2"), strict=True):
        entry["revision"] = REVISIONS[name]
    corpora = {name: {"files": "my-text.txt"} for name in ("books", "english", "manuals", "mine")}
    targets = "results/small/export", "results/chat/export/model.gguf"
    project.run({"corpora": corpora, "tokenizers": entries}, "--", *targets)
    return project


def test_every_check_ran_and_the_report_gives_the_recipes_sizes(project):
    report = project.json("chat")
    assert {check["passed"] for check in report["checks"]} == {True}
    before, after = report["metrics"]["exports"]["gguf"]["file_bytes"].values()
    recipe = (CHECKOUT / "docs/recipes/llama-cpp.md").read_text()
    assert f"from {before / 1e6:.0f} to {after / 1e6:.0f} MB" in recipe
    assert f"→ {after / 1e6:.1f} MB" in (project.results / "chat/report.html").read_text()
    rows = {row["runtime"]: row["status"] for row in report["metrics"]["runtimes"]}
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
