# From Parquet files in a bucket to shuffled shards of tokens. See docs/recipes/bucket.md.
corpora:
  english:
    files: [s3://texts/web/*.parquet]
    where: {language: en, score: {min: 2}}
    dedup: true
  portuguese:
    files: [s3://texts/web/*.parquet]
    where: {language: pt}
    sample: 0.5
  both: {mix: {english: 3, portuguese: 1}}

tokenizers:
  web:
    corpus: both
    steps: [{train: {size: 8000, min_documents: 5}}]
    tokenize: {formats: [bin], tokens: 2000000, shuffle: 0, shard_tokens: 500000}
