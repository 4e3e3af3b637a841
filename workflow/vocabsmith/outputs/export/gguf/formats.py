"""How a GGUF file is recognised as a base."""

from vocabsmith.runtime_formats import FileFormat

VOCABULARY_FILE = "tokenizer.gguf"
FORMATS = [
    FileFormat("GGUF", "gguf", (VOCABULARY_FILE,), r".*\.gguf", precedence=4, holds_model=True)
]
