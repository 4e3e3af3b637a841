# A byte-level BPE tokenizer, trained from scratch.
corpora:
  docs: {builtin: python-docs}

tokenizers:
  own:
    corpus: docs
    steps:
      - train: {algorithm: bpe, size: 8000}
