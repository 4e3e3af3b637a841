"""BPE, Unigram and WordPiece as compiled code, for encoding many distinct words at once."""
