"""The lists of features. The config, the planner, the report and the Snakefile loop over them.

Each name is that of a folder in this package and of a file of rules in `workflow/rules/`.
"""

STEPS = (
    "subset",
    "reorder",
    "train",
    "vocab",
    "extend",
    "special",
    "adopt",
)
"""In `steps/`: the edits of a tokenizer."""

OUTPUTS = (
    "model",
    "calibration",
    "evaluation",
    "convert",
    "tokens",
    "shortlist",
    "export",
)
"""In `outputs/`: what is written beside a tokenizer. Each may use what those before it make."""

RUNTIMES = (
    "gguf",
    "sentencepiece",
    "tiktoken",
    "onnx",
)
"""In `outputs/export/`: other programs whose files vocabsmith writes and reads."""
