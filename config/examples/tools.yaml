# SmolLM2 with Portuguese and tool tokens, and its training data. See docs/recipes/tools.md.
corpora:
  portuguese: {files: [data/portuguese.jsonl.gz]}
  english: {files: [data/english.jsonl.gz]}
  chats: {files: [config/examples/tool-chats.jsonl]}

tokenizers:
  smol:
    base: HuggingFaceTB/SmolLM2-135M-Instruct
    corpus: portuguese
    test_on: [english]
    steps:
      - extend: {add: 4000}
      - special:
          markers: [<tool_call>, </tool_call>]
          chat_template: config/examples/tools.jinja
    weights: true
    tokenize: {length: 1024}

  smol-chats:
    base: smol
    corpus: chats
    tokenize: {loss: [assistant], length: 1024, pack: whole}
