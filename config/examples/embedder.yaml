# A multilingual embedder for English and Portuguese alone. See docs/recipes/embedder.md.
tokenizers:
  embedder:
    base: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    steps:
      - subset: {size: 32000, languages: [en, pt]}
    weights: true
