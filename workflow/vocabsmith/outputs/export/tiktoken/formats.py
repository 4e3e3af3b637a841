"""How a list of ranks, or Mistral's tekken.json, is recognised as a base."""

import re
from pathlib import Path

from vocabsmith.runtime_formats import FileFormat

RANKS_FILE, SETTINGS_FILE = "tokenizer.tiktoken", "tiktoken.json"
_RANK_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s*[\r\n]")


def _is_model_of_ranks(name: str, file: Path) -> bool:
    # Llama 3 calls its tiktoken file tokenizer.model.
    if not name.endswith(".model"):
        return False
    with file.open("rb") as stream:
        return _RANK_LINE.match(stream.read(200)) is not None


FORMATS = [
    FileFormat(
        "tiktoken",
        "tiktoken",
        (RANKS_FILE,),
        r".*\.tiktoken",
        precedence=3,
        claims=_is_model_of_ranks,
        side_files=(SETTINGS_FILE,),
        suffixes=(".tiktoken",),
        flags={"pattern": "how a tiktoken file splits text: gpt2, gpt4, gpt4o, qwen or a regex"},
    ),
    FileFormat(
        "Tekken",
        "tiktoken",
        ("tekken.json",),
        r".*tekken.*\.json",
        precedence=1,
        function="read_tekken",
    ),
]
