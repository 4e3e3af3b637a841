"""What the tests of every runtime need to know of this one."""

import pytest

FAMILY = "llama2"
"""A BPE that it can run."""
_TAKEN = """llama2 metaspace fallback-split unigram llama2-kept llama2-shortest
    unigram-kept unigram-shortest llama2-extended unigram-extended trained-unigram t5"""
TAKEN = _TAKEN.split()


def need():
    pytest.importorskip("sentencepiece")
