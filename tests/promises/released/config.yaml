corpora:
  stories: {files: stories.txt, holdout: 0.1}
  notes: {files: notes.csv, column: text, holdout: 0.1}
  both: {mix: {stories: 3, notes: 1}}
tokenizers:
  trained:
    corpus: stories
    steps: [{train: {size: [280, 330]}}]
  edited:
    base: trained-330
    corpus: both
    steps:
      - subset: {size: 300, keep: [lantern]}
      - extend: {add: 8, words: [zebra]}
      - reorder: {by: frequency}
    convert: {train: tokenized.parquet}
  listed:
    steps: [{vocab: {file: list.csv, unknown: NA}}]
