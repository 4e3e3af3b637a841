"""The setting `export.sentencepiece`."""

from vocabsmith.outputs.export.runtime_settings import RuntimeSettings


class SentencePieceSettings(RuntimeSettings):
    sentencepiece: bool = False
    """A `tokenizer.model`."""
