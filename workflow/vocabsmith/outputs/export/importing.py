"""A tokenizer in another runtime's format, as a folder that vocabsmith and transformers read.

The runtime's own file goes into that folder too, so that the two can be compared.
"""

import json
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

from vocabsmith.config.tiktoken import Tiktoken as TiktokenSettings
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, write_json
from vocabsmith.outputs.export.runtime import FileRuntime, require
from vocabsmith.outputs.export.sentencepiece.files import read_sentencepiece
from vocabsmith.outputs.export.table import EXPORTS
from vocabsmith.outputs.export.tiktoken import files as tiktoken_files
from vocabsmith.tokenizer import files as saved
from vocabsmith.tokenizer.components import with_ids
from vocabsmith.tokenizer.roles import CLASS_KEY, GENERIC_CLASS
from vocabsmith.tokenizer.split_files import as_transformers_builds_it, names_class

OWN_FILES = "own_runtime"
_RANK_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s*[\r\n]")


def standard_form(path: Path, label: str, tiktoken: TiktokenSettings | None = None) -> Path:
    """`path` itself if it needs no import; else a folder that lasts as long as this process."""
    files = saved.tokenizer_files(path, label)
    if tiktoken and not holds_ranks(files):
        raise VocabsmithError(
            f"{label} is not a tiktoken file, so it takes no pattern. Remove that."
        )
    if next(iter(files)) in saved.IMPORTED_FILES:
        path = Path(tempfile.mkdtemp(dir=_scratch().name))
        _convert(files, label, tiktoken, path)
    return path


def _convert(
    files: dict[str, Path], label: str, tiktoken: TiktokenSettings | None, folder: Path
) -> None:
    """`files` are by their standard names, the vocabulary's first."""
    (name, file), *_ = files.items()
    (own := folder / OWN_FILES).mkdir(parents=True)
    settings = {
        n: f.read_bytes() for n, f in files.items() if n not in (name, saved.RANKS_SETTINGS)
    }
    saved.write_files(settings, folder)
    stated, model_config = saved.read_configs({n: folder / n for n in settings})
    if name == saved.GGUF_FILE:
        spec, config = _from_gguf(file, label, own)
    elif name == saved.TEKKEN_FILE:
        require(["tiktoken"], f"Reading {label}")
        spec, config = tiktoken_files.read_tekken(file, label, own)
    elif holds_ranks(files):
        require(["tiktoken"], f"Reading {label}")
        by_rank = tiktoken_files.read_ranks(file, label)
        whole = tiktoken_files.settled(tiktoken, files.get(saved.RANKS_SETTINGS), by_rank, label)
        tiktoken_files.save_ranks(by_rank, whole, own)
        spec, config = tiktoken_files.tiktoken_spec(by_rank, whole, label)
    else:
        require(["sentencepiece"], f"Reading {label}")
        spec, config = read_sentencepiece(file, label)
        shutil.copyfile(file, own / EXPORTS["sentencepiece"].files[0])
        if names_class(stated, model_config):
            # A class can shift the ids, as XLM-R's does, and the model was trained with its ids.
            configs = {saved.CONFIG_FILE: stated, "config.json": model_config}
            clean = {n: json.dumps(content).encode() for n, content in configs.items() if content}
            built = as_transformers_builds_it({name: file.read_bytes(), **clean}, label)
            if built["model"]["type"] == spec["model"]["type"] == "BPE":
                # transformers ranks merges by id, where SentencePiece goes by score.
                built["model"] |= {key: spec["model"][key] for key in ("merges", "unk_token")}
            spec, config = built, {}
    if spec.get("post_processor"):
        ids = {token["content"]: token["id"] for token in spec["added_tokens"]}
        spec["post_processor"], _ = with_ids(spec["post_processor"], None, ids.__getitem__)
    (folder / "tokenizer.json").write_bytes(json.dumps(spec, ensure_ascii=False).encode())
    if config or not settings:
        write_json(folder / saved.CONFIG_FILE, config | stated | {CLASS_KEY: GENERIC_CLASS})


def own_file(folder: Path) -> tuple[FileRuntime, Path] | None:
    """The runtime that an imported tokenizer came from, and its file."""
    found = ((runtime, folder / OWN_FILES / runtime.files[0]) for runtime in EXPORTS.values())
    return next(((runtime, file) for runtime, file in found if file.is_file()), None)


def contents(path: Path, label: str) -> dict[str, bytes]:
    """The files of a tokenizer in its standard form, by name."""
    files = saved.tokenizer_files(path, label)
    files |= {f"{OWN_FILES}/{file.name}": file for file in path.glob(f"{OWN_FILES}/*")}
    return {name: file.read_bytes() for name, file in files.items()}


def _from_gguf(file: Path, label: str, own: Path) -> tuple[Json, Json]:
    require(["gguf"], f"Reading {label}")
    from vocabsmith.outputs.export.gguf.gguf_file import Gguf
    from vocabsmith.outputs.export.gguf.reading import vocabulary_spec

    fields = Gguf.read(file, label).fields
    vocabulary = Gguf({k: held for k, held in fields.items() if not k.startswith("split.")}, [])
    found = vocabulary_spec(vocabulary.values, label)
    vocabulary.write(own / EXPORTS["gguf"].files[0])
    return found


def holds_ranks(files: dict[str, Path]) -> bool:
    """Llama 3 calls its tiktoken file tokenizer.model."""
    (name, file), *_ = files.items()
    if not name.endswith(".model"):
        return name == saved.RANKS_FILE
    with file.open("rb") as stream:
        return _RANK_LINE.match(stream.read(200)) is not None


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="vocabsmith-")
