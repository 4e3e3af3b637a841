"""What the tests of every runtime need to know of this one."""

import shutil

import pytest

FAMILY = "byte-level"
"""A BPE that it can run."""
_TAKEN = """byte-level llama3 qwen llama2 metaspace fallback-split unigram byte-level-kept
    llama2-kept unigram-kept unigram-shortest byte-level-extended llama3-extended trained-bpe
    llama2-extended unigram-extended gpt2 roberta smollm2 modernbert bert t5 minilm"""
TAKEN = _TAKEN.split()


def need():
    pytest.importorskip("gguf")
    if not shutil.which("llama-tokenize"):
        pytest.skip("needs llama.cpp: run scripts/install-runtimes")


def force(monkeypatch, reason):
    """Let a tokenizer that is refused for this reason be written all the same."""
    if "patterns are built in" in reason:
        monkeypatch.setattr("vocabsmith.outputs.export.gguf.vocabulary.pre_for", lambda _: "gpt-2")
