# GPT-2's top 10,000 tokens on TinyStories. Remove limit to count all of it.
corpora:
  stories: {dataset: roneneldan/TinyStories, split: train, limit: 200000}

tokenizers:
  stories:
    base: openai-community/gpt2
    corpus: stories
    steps:
      - subset: {size: 10000}
      - reorder: {by: frequency}
