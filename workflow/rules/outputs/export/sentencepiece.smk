# The rule `export_tokenizer` writes and checks the files for sentencepiece.
