"""The manual's embedder in a real run, and in Node."""

import json

import numpy as np
import pytest
import yaml

from helpers.families import prose
from helpers.manual import blocks
from helpers.real_tokenizers import REVISIONS, real_folder
from helpers.runs import CHECKOUT, Project
from outputs.export.onnx.node import node

pytestmark = pytest.mark.slow

PAGE = CHECKOUT / "docs/deploying.md"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    pytest.importorskip("onnx")
    real_folder("minilm")
    project = Project(tmp_path_factory.mktemp("embedder"))
    project.write("my-text.txt", "\n".join([*prose()[:100], "It was a dark night.\n" * 20]))
    config = yaml.safe_load(next(text for text in blocks(PAGE, "yaml") if "embedder:" in text))
    entry = config["tokenizers"]["embedder"]
    entry["revision"] = REVISIONS["minilm"]
    entry["export"]["onnx"]["revision"] = "751bff37182d3f1213fa05d7196b954e230abad9"
    config["corpora"] = {"mine": {"files": "my-text.txt"}}
    project.run(config, "--", "results/embedder/export/onnx")
    return project


def test_every_check_ran_and_the_report_gives_the_manuals_sizes(project):
    report = project.json("embedder")
    assert {check["passed"] for check in report["checks"]} == {True}
    before, after = report["metrics"]["exports"]["onnx"]["file_bytes"].values()
    assert f"from {before / 1e6:.0f} to {after / 1e6:.0f} MB" in PAGE.read_text()
    page = (project.results / "embedder/report.html").read_text()
    assert "<td>onnxruntime</td>" in page and f"→ {after / 1e6:.1f} MB" in page


def test_node_gives_the_vector_that_the_base_gives(project):
    sentence_transformers = pytest.importorskip("sentence_transformers")
    (script,) = blocks(PAGE, "js")
    (vector,) = json.loads(node(script, folder=project.folder))
    base = sentence_transformers.SentenceTransformer(str(real_folder("minilm", weights=True)))
    # The source is quantised to 8 bits, and the base is not.
    assert np.dot(vector, base.encode("It was a dark night.")) > 0.98
