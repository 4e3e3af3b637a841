"""`where`, `sample` and `dedup`: which documents of a corpus are kept."""
