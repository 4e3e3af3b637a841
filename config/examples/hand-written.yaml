# Music events, one per line of the file.
tokenizers:
  music:
    steps:
      - vocab: {file: config/music.txt, split: whitespace}
