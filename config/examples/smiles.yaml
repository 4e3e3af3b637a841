# Molecules as SMILES. The report shows what the list misses in the corpus, and what it never uses.
corpora:
  molecules: {files: [config/examples/molecules.txt], document: line}

tokenizers:
  smiles:
    corpus: molecules
    steps:
      - vocab:
          file: config/examples/smiles.txt
          split: regex
          pattern: '\[[^\]]+\]|Br|Cl|.'
          template: bos_eos
      - reorder: {by: frequency}
