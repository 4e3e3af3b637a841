import pytest

from vocabsmith.outputs.tokens.shares import _encoder_of


@pytest.fixture(autouse=True)
def forget_encoders():
    """A test may change the size of a batch, which an encoder from an earlier test would keep."""
    _encoder_of.cache_clear()
