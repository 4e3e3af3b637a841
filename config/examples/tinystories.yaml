# GPT-2's top 10,000 tokens on TinyStories, and the stories as those ids, to train a model on.
# Remove limit to use all of it.
corpora:
  stories: {dataset: roneneldan/TinyStories, split: train, limit: 200000}

tokenizers:
  stories:
    base: openai-community/gpt2
    corpus: stories
    steps:
      - subset: {size: 10000}
      - reorder: {by: frequency}
    tokenize: {formats: [datasets, bin, megatron], length: 256}
