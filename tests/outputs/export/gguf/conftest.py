import pytest

from outputs.export.gguf.cases import need


@pytest.fixture(scope="session")
def _converted(folder):
    need()
    pytest.importorskip("torch")
    from outputs.export.gguf.models import convert, save_llama

    convert(save_llama(folder / "base"), folder / "base.gguf")
    convert(save_llama(folder / "pieces", "llama2", spare_rows=30), folder / "pieces.gguf", "Q4_0")


@pytest.fixture
def models(_converted, in_folder):
    """Work in the shared folder, with the models `base` and `pieces` and their GGUF files."""
