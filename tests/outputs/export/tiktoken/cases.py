"""What the tests of every runtime need to know of this one."""

import pytest

FAMILY = "byte-level"
"""A BPE that it can run."""
_TAKEN = """byte-level-kept byte-level-extended trained-bpe superwords-gpt2 superwords-gpt4"""
TAKEN = _TAKEN.split()


def need():
    pytest.importorskip("tiktoken")
