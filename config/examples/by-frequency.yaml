# GPT-2 with the commonest token first: all of it, and only its top 10,000.
corpora:
  docs: {builtin: python-docs}

tokenizers:
  ranked:
    base: openai-community/gpt2
    corpus: docs
    steps:
      - reorder: {by: frequency}

  top:
    base: openai-community/gpt2
    corpus: docs
    steps:
      - subset: {size: 10000}
      - reorder: {by: frequency}
