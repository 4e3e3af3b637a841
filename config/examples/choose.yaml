# Six published tokenizers on four languages. See docs/recipes/choose.md.
corpora:
  english: {files: [data/english.jsonl.gz]}
  portuguese: {files: [data/portuguese.jsonl.gz]}
  finnish: {files: [data/finnish.jsonl.gz]}
  chinese: {files: [data/chinese.jsonl.gz]}

tokenizers:
  gpt2: {base: openai-community/gpt2, test_on: &all [english, portuguese, finnish, chinese]}
  smollm2: {base: HuggingFaceTB/SmolLM2-135M-Instruct, test_on: *all}
  modernbert: {base: answerdotai/ModernBERT-base, test_on: *all}
  t5: {base: google-t5/t5-small, test_on: *all}
  mbert: {base: google-bert/bert-base-multilingual-cased, test_on: *all}
  xlm-r: {base: FacebookAI/xlm-roberta-base, test_on: *all}
