# The demo. Run it with `snakemake --cores 2`, or copy it and pass your own with --configfile.
# Every setting is in docs/config.md. Nothing here needs a download.

corpora:
  docs:
    # The running Python's own reference text and library source.
    # For your own text, write:  files: [data/*.jsonl.gz]
    builtin: python-docs

tokenizers:
  # A byte-level BPE tokenizer, trained from scratch.
  trained:
    corpus: docs
    steps:
      - train: {algorithm: bpe, size: 8000}

  # Its 2,000 most useful tokens, the commonest first.
  # A base can also be a Hub id such as openai-community/gpt2, a folder or a tokenizer.json.
  small:
    base: trained
    corpus: docs
    steps:
      - subset: {size: 2000}
      - reorder: {by: frequency}

  # A hand-written list: each line is one token, and ids follow the file.
  music:
    steps:
      - vocab: {file: config/music.txt, split: whitespace}
