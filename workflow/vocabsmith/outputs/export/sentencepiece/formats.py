"""How a SentencePiece model is recognised as a base."""

from vocabsmith.runtime_formats import FileFormat

MODEL_FILE = "tokenizer.model"
FORMATS = [
    FileFormat(
        "SentencePiece",
        "sentencepiece",
        (MODEL_FILE, "spiece.model", "sentencepiece.bpe.model", "sentencepiece.model", "spm.model"),
        r".*\.(spm|model(\.v\w+)?)",
        precedence=2,
        suffixes=(".model",),
    )
]
