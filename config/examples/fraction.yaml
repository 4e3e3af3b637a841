# A fraction of GPT-2's vocabulary, with every surviving id, and so the model, unchanged.
corpora:
  docs: {builtin: python-docs}

tokenizers:
  tenth:
    base: openai-community/gpt2
    corpus: docs
    steps:
      - subset: {fraction: 0.1, ids: keep}

  the-cat:
    base: openai-community/gpt2
    corpus: docs
    steps:
      - subset: {fraction: 0.00002, ids: keep, dropped: replace, replacement: the, keep: [cat]}
