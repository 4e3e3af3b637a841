import os
import sys
from pathlib import Path

import pytest

from helpers.chats import chat_tokenizer
from helpers.exporting import write_corpus
from helpers.families import small_tokenizer
from vocabsmith.tokenizer.files import save_tokenizer

# scripts/install-runtimes puts programs there.
os.environ["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A corpus and some bases. Tests share it, so each job that they have in common runs once."""
    write_corpus(folder := tmp_path_factory.mktemp("exports"))
    save_tokenizer(chat_tokenizer(), folder / "byte-level")
    for family in ("llama2", "metaspace", "unigram", "wordpiece"):
        save_tokenizer(small_tokenizer(family), folder / family)
    return folder


@pytest.fixture
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", params=["small", pytest.param("real", marks=pytest.mark.slow)])
def results(request, tmp_path_factory):
    """One result of each kind, as (name, result, base)."""
    from helpers.result_kinds import real_results, small_results

    is_real = request.param == "real"
    return list(real_results() if is_real else small_results(tmp_path_factory.mktemp("lists")))
