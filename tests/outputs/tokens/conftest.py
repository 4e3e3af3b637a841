from pathlib import Path

import pytest

from helpers.chats import chat_tokenizer
from vocabsmith.outputs.tokens.shares import _encoder_of
from vocabsmith.tokenizer.files import save_tokenizer


@pytest.fixture(autouse=True)
def forget_encoders():
    """A test may change the size of a batch, which an encoder from an earlier test would keep."""
    _encoder_of.cache_clear()


@pytest.fixture
def beside_a_base(tmp_path, monkeypatch):
    """Work in a new folder, where `base` is a tokenizer with a chat template."""
    monkeypatch.chdir(tmp_path)
    save_tokenizer(chat_tokenizer(), Path("base"))
