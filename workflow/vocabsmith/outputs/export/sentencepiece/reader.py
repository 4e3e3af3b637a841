"""Read a SentencePiece `.model` file as a tokenizer.json."""

import json
import shutil
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.export.scored_pieces import TAG, Spacing, TokenType, piece_spec
from vocabsmith.outputs.export.sentencepiece.formats import MODEL_FILE
from vocabsmith.outputs.export.sentencepiece.runtime import ROLES, empty_model, load_processor
from vocabsmith.tokenizer.files import CONFIG_FILE, read_configs
from vocabsmith.tokenizer.split_files import as_transformers_builds_it, names_class


def read(files: dict[str, Path], label: str, own: Path, settings: Json) -> tuple[Json, Json]:
    name, file = next(iter(files.items()))
    stated, model_config = read_configs(files)
    spec, config = _converted(file, label)
    shutil.copyfile(file, own / MODEL_FILE)
    if not names_class(stated, model_config):
        return spec, config
    # A class can shift the ids, as XLM-R's does, and the model was trained with its ids.
    configs = {CONFIG_FILE: stated, "config.json": model_config}
    clean = {n: json.dumps(content).encode() for n, content in configs.items() if content}
    built = as_transformers_builds_it({name: file.read_bytes(), **clean}, label)
    if built["model"]["type"] == spec["model"]["type"] == "BPE":
        # transformers ranks merges by id, where SentencePiece goes by score.
        built["model"] |= {key: spec["model"][key] for key in ("merges", "unk_token")}
    return built, {}


def _converted(file: Path, label: str) -> tuple[Json, Json]:
    """Return the content of tokenizer.json and of its config, with the file's own ids."""
    processor, model = load_processor(file, label), empty_model()
    model.ParseFromString(file.read_bytes())
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    if trainer.model_type not in (trainer.BPE, trainer.UNIGRAM):
        kind = trainer.ModelType.Name(trainer.model_type).lower()
        raise VocabsmithError(
            f"{label} is a SentencePiece {kind} model, and only bpe and unigram can be read. "
            "Give its .vocab file to the vocab step."
        )
    if trainer.treat_whitespace_as_suffix:
        raise VocabsmithError(
            f"{label} puts spaces at the ends of tokens, which tokenizer.json cannot describe. "
            "Train it without treat_whitespace_as_suffix."
        )
    tokens = [piece.piece for piece in model.pieces]
    spacing = Spacing(
        normalizer.precompiled_charsmap,
        normalizer.add_dummy_prefix,
        normalizer.remove_extra_whitespaces,
    )
    scores, types = ([getattr(piece, key) for piece in model.pieces] for key in ("score", "type"))
    own = (t for t, kind in zip(tokens, types, strict=True) if kind == TokenType.USER_DEFINED)
    has_symbols = (spacing.adds_space or spacing.collapses_spaces) and not all(
        map(TAG.fullmatch, own)
    )
    is_bpe = trainer.model_type == trainer.BPE
    spec = piece_spec(tokens, scores, types, spacing, is_bpe=is_bpe, has_symbols=has_symbols)
    ids = {role: getattr(processor, f"{role}_id")() for role in ROLES}
    return spec, {f"{role}_token": tokens[i] for role, i in ids.items() if i >= 0}
