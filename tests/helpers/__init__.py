"""What tests share: small tokenizers, models and corpora, real runs, and ways to damage files."""
