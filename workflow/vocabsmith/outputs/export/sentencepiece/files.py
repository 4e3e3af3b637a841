"""SentencePiece's `.model` files, written and read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.export import pieces
from vocabsmith.outputs.export.ranks import scores_of
from vocabsmith.outputs.export.runtime import Caveat, FileRuntime, any_of
from vocabsmith.tokenizer.components import part_types
from vocabsmith.tokenizer.spelling import WHITESPACE
from vocabsmith.tokenizer.tokenizer import Tokenizer

_ROLES = ("bos", "eos", "pad")


class SentencePiece(FileRuntime):
    name, setting = "SentencePiece", "sentencepiece"
    files, libraries = ("tokenizer.model",), ("sentencepiece",)

    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        if tokenizer.is_byte_level or tokenizer.family not in ("BPE", "Unigram"):
            return f"it has no {tokenizer.kind} model"
        return pieces.piece_obstacle(tokenizer, compiles=True)

    def late_obstacle(self, tokenizer: Tokenizer) -> str | None:
        return pieces.late_piece_obstacle(tokenizer)

    def caveats(self, tokenizer: Tokenizer) -> Iterator[Caveat]:
        spelt = any_of([*tokenizer.special_tokens, *tokenizer.byte_alphabet])
        yield Caveat("text that spells out a control or byte token", spelt, is_inherent=True)
        if others := tokenizer.added_tokens - tokenizer.special_tokens:
            yield Caveat("spaces beside an added token", any_of(others), is_inherent=True)
        yield from pieces.piece_caveats(tokenizer)

    def write(self, tokenizer: Tokenizer, folder: Path) -> None:
        model, spacing = _empty_model(), pieces.Spacing.of(tokenizer)
        types = pieces.token_types(tokenizer)
        for token, score, kind in zip(tokenizer.tokens, scores_of(tokenizer), types, strict=True):
            model.pieces.add(piece=token, score=score, type=kind)
        trainer, normalizer = model.trainer_spec, model.normalizer_spec
        trainer.model_type = trainer.BPE if tokenizer.family == "BPE" else trainer.UNIGRAM
        trainer.vocab_size, trainer.byte_fallback = len(tokenizer), bool(tokenizer.byte_alphabet)
        for role in ("unk", *_ROLES):
            stated = tokenizer.config.get(f"{role}_token")
            named = pieces.unknown_piece(tokenizer) if role == "unk" else stated
            setattr(trainer, f"{role}_id", tokenizer.ids.get(named or "", -1))
            # The library finds each role by its piece, and an empty one would mean the default.
            setattr(trainer, f"{role}_piece", named or f"<no {role}>")
        normalizer.precompiled_charsmap = charsmap = spacing.charsmap or _charsmap(tokenizer)
        normalizer.name = "user_defined" if charsmap else "identity"
        normalizer.add_dummy_prefix = spacing.adds_space
        normalizer.remove_extra_whitespaces = spacing.collapses_spaces
        (folder / self.files[0]).write_bytes(model.SerializeToString(deterministic=True))

    def encode(self, file: Path, texts: Sequence[str], like: Tokenizer) -> list[list[int]]:
        rows: list[list[int]] = _processor(file, str(file)).encode(list(texts))
        return rows

    def own_order(self, file: Path) -> list[str]:
        processor = _processor(file, str(file))
        return list(processor.id_to_piece(list(range(processor.get_piece_size()))))


def read_sentencepiece(file: Path, label: str) -> tuple[Json, Json]:
    """The content of tokenizer.json and of its config, with the file's own ids."""
    processor, model = _processor(file, label), _empty_model()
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
    spacing = pieces.Spacing(
        normalizer.precompiled_charsmap,
        normalizer.add_dummy_prefix,
        normalizer.remove_extra_whitespaces,
    )
    scores, types = ([getattr(piece, key) for piece in model.pieces] for key in ("score", "type"))
    own = (
        t for t, kind in zip(tokens, types, strict=True) if kind == pieces.TokenType.USER_DEFINED
    )
    has_symbols = (spacing.adds_space or spacing.collapses_spaces) and not all(
        map(pieces.TAG.fullmatch, own)
    )
    is_bpe = trainer.model_type == trainer.BPE
    spec = pieces.piece_spec(tokens, scores, types, spacing, is_bpe=is_bpe, has_symbols=has_symbols)
    ids = {role: getattr(processor, f"{role}_id")() for role in ("unk", *_ROLES)}
    return spec, {f"{role}_token": tokens[i] for role, i in ids.items() if i >= 0}


def _charsmap(tokenizer: Tokenizer) -> bytes:
    """Compile the tokenizer's NFKC and its splitting at any whitespace, if it has them."""
    from sentencepiece import SentencePieceNormalizer

    rules: dict[str, str] = {}
    if "NFKC" in part_types(tokenizer.normalizer):
        rules |= dict(SentencePieceNormalizer(rule_name="nfkc").Decompile())
    if "WhitespaceSplit" in part_types(tokenizer.pre_tokenizer):
        rules |= dict.fromkeys(WHITESPACE.replace(" ", ""), " ")
    if not rules:
        return b""
    compiled = SentencePieceNormalizer(norm_map=list(rules.items())).serialized_model_proto()
    return bytes(_empty_model().FromString(compiled).normalizer_spec.precompiled_charsmap)


def _empty_model() -> Any:
    from sentencepiece import sentencepiece_model_pb2

    return sentencepiece_model_pb2.ModelProto()


def _processor(file: Path, label: str) -> Any:
    from sentencepiece import SentencePieceProcessor

    try:
        return SentencePieceProcessor(model_file=str(file))
    except (OSError, RuntimeError, ValueError) as error:
        raise VocabsmithError(
            f"SentencePiece cannot load {label} ({one_line(error)[-200:]}). Check "
            "that it is a whole .model file, and not a Git LFS pointer or a .vocab list."
        ) from None
