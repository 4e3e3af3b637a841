"""The modules that sentence-transformers runs after a model, each in a folder of its own."""

import json
from pathlib import Path

import msgspec

from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.architecture import shape_of
from vocabsmith.model.files import CONFIG, MODULE_FOLDER, MODULES

_SIZE_KEYS = ("embedding_dimension", "word_embedding_dimension")


class Module(msgspec.Struct):
    """One item of modules.json."""

    path: str = ""
    type: str = ""


def modules_of(folder: Path) -> list[Module]:
    if not (file := folder / MODULES).is_file():
        return []
    try:
        return msgspec.convert(json.loads(file.read_bytes()), list[Module])
    except ValueError as error:
        raise VocabsmithError(
            f"{file} is not a list of modules: {one_line(error)[:200]}. Save the model again."
        ) from None


def embedder_class(folder: Path) -> str:
    """Return the class of sentence-transformers that loads the folder."""
    file = folder / "config_sentence_transformers.json"
    stated = read_json(file).get("model_type") if file.is_file() else None
    known = ("CrossEncoder", "SparseEncoder", "MultiVectorEncoder")
    return str(stated) if stated in known else "SentenceTransformer"


def refuse_unfollowable(folder: Path, available: list[str], label: str) -> None:
    """Raise for a module that would not follow the vocabulary, or would not load."""
    width, _, rows = shape_of(read_json(folder / CONFIG))
    for module in modules_of(folder):
        own = [name for name in available if name.startswith(f"{module.path}/")]
        file = folder / module.path / CONFIG
        config = read_json(file) if own and file.is_file() else {}
        sizes = [] if _is_splade(module) or rows == width else config.values()
        if f"{module.type.partition('.')[0]}.py" in available:
            problem = "needs the repository's own code, which vocabsmith never runs"
        elif own and not MODULE_FOLDER.fullmatch(module.path):
            problem = "lies in a folder that is not named as sentence-transformers names them"
        elif module.type.endswith((".Router", ".Asym")):
            problem = "sends texts to models with tokenizers of their own"
        elif "vocab" in config or rows in sizes or any("/tokenizer" in name for name in own):
            problem = "has a vocabulary of its own, or a place for each token"
        else:
            continue
        raise VocabsmithError(
            f"The module {(module.path or module.type)[:100]} of {label} {problem}. Remove "
            f"weights: true, or take the module out of {MODULES} in a copy of the base."
        )


def with_new_size(config: Json, name: str, folder: Path, rows: int) -> Json:
    """Return a module's config with the new number of rows, if it is SPLADE's pooling."""
    is_splade = any(
        _is_splade(one) and name == f"{one.path}/{CONFIG}" for one in modules_of(folder)
    )
    return config | {key: rows for key in _SIZE_KEYS if is_splade and config.get(key)}


def _is_splade(module: Module) -> bool:
    return module.type.endswith(".SpladePooling")
