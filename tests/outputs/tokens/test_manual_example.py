"""docs/datasets.md's token files, from one real run, in their real readers."""

import math
import warnings

import numpy as np
import pytest
import tokenizers
import yaml

from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.manual import blocks, example
from helpers.real_tokenizers import REVISIONS, real_folder
from helpers.runs import CHECKOUT, Project

pytest.importorskip("torch")
pytestmark = pytest.mark.slow

PAGE = CHECKOUT / "docs/datasets.md"
TEXTS = [text[:600] for text in prose()]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("training"))
    stories = yaml.safe_load(blocks(PAGE, "yaml")[0])
    assert stories == example("tinystories")
    # Tests download no dataset, so other prose stands in for the stories.
    project.write("stories.jsonl", as_jsonl({"text": text} for text in TEXTS))
    stories["corpora"]["stories"] = {"files": "stories.jsonl"}
    real_folder("gpt2")
    stories["tokenizers"]["stories"]["revision"] = REVISIONS["gpt2"]
    project.run(stories, "--", "results/stories/tokens/train.bin")
    return project


def test_the_training_loop_brings_the_loss_down(project, monkeypatch):
    pytest.importorskip("accelerate")
    monkeypatch.chdir(project.folder)
    (loop,) = blocks(PAGE, "python")
    short = loop.replace("max_steps=1000", "max_steps=12, per_device_train_batch_size=1")
    assert short != loop
    with warnings.catch_warnings(action="ignore"):
        exec(short, names := {})
    # An untrained model guesses evenly.
    assert names["trainer"].state.log_history[-1]["eval_loss"] < math.log(10_000) - 0.5


def test_megatron_reads_the_pair_and_would_write_the_same(project, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        megatron = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    result, found = project.results / "stories", []
    for split in ("train", "val"):
        prefix, theirs = result / "tokens/megatron" / split, tmp_path / split
        documents = megatron.IndexedDataset(str(prefix))
        kind = megatron.DType.optimal_dtype(10_000)
        builder = megatron.IndexedDatasetBuilder(f"{theirs}.bin", kind)
        for ids in documents[:]:
            builder.add_document(ids.tolist(), [len(ids)])
            found.append(ids.tolist())
        builder.finalize(f"{theirs}.idx")
        for suffix in (".bin", ".idx"):
            assert (
                prefix.with_suffix(suffix).read_bytes() == theirs.with_suffix(suffix).read_bytes()
            )
    library = tokenizers.Tokenizer.from_file(str(result / "tokenizer/tokenizer.json"))
    expected = [library.encode(f"{text}<|endoftext|>").ids for text in TEXTS]
    assert sorted(found) == sorted(expected)


def test_the_flat_files_open_as_the_manual_says(project):
    meta = project.json("stories", "tokens/meta.json")
    ids = np.memmap(project.results / "stories/tokens/val.bin", meta["dtype"], "r")
    assert (ids == meta["eos_token_id"]).sum() == meta["splits"]["validation"]["documents"] > 0


def test_the_report_shows_their_size(project):
    tokens = project.json("stories", "tokens/meta.json")["splits"]["train"]["tokens"]
    page = (project.results / "stories/report.html").read_text()
    assert f">{tokens:,}<" in page and f"{tokens // 256:,} training rows of 256 ids" in page
