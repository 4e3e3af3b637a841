# A clean, fair tokenizer for four languages, with a tiktoken export. See docs/recipes/fair.md.
corpora:
  english: {files: [data/english.jsonl.gz]}
  portuguese: {files: [data/portuguese.jsonl.gz]}
  polish: {files: [data/polish.jsonl.gz]}
  chinese: {files: [data/chinese.jsonl.gz]}
  en: {files: [data/parallel.csv], column: en}
  pt: {files: [data/parallel.csv], column: pt}
  pl: {files: [data/parallel.csv], column: pl}
  zh: {files: [data/parallel.csv], column: zh}
  all:
    mix: {english: 1, portuguese: 1, polish: 1, chinese: 1}
    parallel: {english: en, portuguese: pt, polish: pl, chinese: zh}

tokenizers:
  fair:
    corpus: all
    steps:
      - train:
          size: 16000
          fair: true
          min_documents: 5
          count: documents
          exclude: ['(\S)\1{3}']    # rules such as ====
          reserved: 256
    export: {tiktoken: true}

  gpt2: {base: openai-community/gpt2}
