# A multilingual embedder for English and Portuguese alone, at four sizes. See docs/recipes/embedder.md.
corpora:
  english: {files: [data/english.jsonl.gz]}
  portuguese: {files: [data/portuguese.jsonl.gz]}
  both: {mix: {english: 1, portuguese: 1}}
  manuals: {files: [data/manuals.jsonl.gz]}

tokenizers:
  embedder:
    base: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    corpus: both
    test_on: [manuals]
    steps:
      - subset: {size: [8000, 16000, 32000, 64000]}
    weights: true
    evaluate: true
