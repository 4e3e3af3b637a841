# SmolLM2 with a third of its tokens, as a GGUF file. See docs/recipes/llama-cpp.md.
corpora:
  english: {files: [data/english.jsonl.gz]}
  manuals: {files: [data/manuals.jsonl.gz]}

tokenizers:
  chat:
    base: HuggingFaceTB/SmolLM2-135M-Instruct
    corpus: english
    test_on: [manuals]
    steps:
      - subset: {size: 16000}
    export:
      gguf: {source: base-q8.gguf}
