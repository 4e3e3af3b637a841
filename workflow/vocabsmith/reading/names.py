"""What a file's name says about it."""

import os
import re
from pathlib import Path

from vocabsmith.config.corpus import Format

_FORMATS: dict[str, Format] = {
    **dict.fromkeys(("txt", "text", "md", "rst"), "text"),
    **dict.fromkeys(("jsonl", "ndjson", "jsonlines"), "jsonl"),
    **dict.fromkeys(("tsv", "tab"), "tsv"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("arrow", "feather"), "arrow"),
    "json": "json",
    "csv": "csv",
}
_PACKED = ("gz", "gzip", "zst", "zstd", "bz2", "xz", "zip", "tar", "tgz")
_ABOUT_THE_CORPUS = re.compile(
    r"(readme|licen[cs]e|copying|sha\d+sums|md5sums)(\.(txt|md|rst))?"
    r"|dataset_(infos?|dict)\.json",
    re.IGNORECASE,
)


def user_path(name: str | Path) -> Path:
    """Expand a leading ~. Unlike `Path.expanduser`, this accepts a name such as ~draft.txt."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def named_format(name: str) -> Format | None:
    """The format that an extension names, seen through those of compression."""
    extensions = [part for part in name.lower().split(".")[1:] if part not in _PACKED]
    return _FORMATS.get(extensions[-1]) if extensions else None


def is_packed(name: str) -> bool:
    return "." in name and name.lower().rpartition(".")[2] in _PACKED


def is_hidden(name: str) -> bool:
    """Whether a file or folder is one that systems and editors leave behind."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "__pycache__", "_temporary")


def describes_corpus(name: str) -> bool:
    """Whether a file is about a corpus, such as a README, and so not part of it."""
    return _ABOUT_THE_CORPUS.fullmatch(name) is not None


def is_corpus_file(name: str) -> bool:
    """Whether a file that was found in a folder, not asked for by name, holds documents."""
    if is_hidden(name) or describes_corpus(name):
        return False
    return named_format(name) is not None or is_packed(name)
