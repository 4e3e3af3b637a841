"""What SentencePiece can reproduce of a tokenizer, and writing its `.model` file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.outputs.export import scored_pieces
from vocabsmith.outputs.export.ranks import scores_of
from vocabsmith.outputs.export.runtime import Caveat, FileRuntime, any_of
from vocabsmith.outputs.export.sentencepiece.formats import MODEL_FILE
from vocabsmith.tokenizer.components import part_types
from vocabsmith.tokenizer.spelling import WHITESPACE
from vocabsmith.tokenizer.tokenizer import Tokenizer

ROLES = ("unk", "bos", "eos", "pad")


class SentencePiece(FileRuntime):
    name, setting = "SentencePiece", "sentencepiece"
    files, libraries = (MODEL_FILE,), ("sentencepiece",)
    alphabet = "byte_fallback"

    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        if tokenizer.is_byte_level or tokenizer.family not in ("BPE", "Unigram"):
            return f"it has no {tokenizer.kind} model"
        return scored_pieces.piece_obstacle(tokenizer, compiles=True)

    def late_obstacle(self, tokenizer: Tokenizer) -> str | None:
        return scored_pieces.late_piece_obstacle(tokenizer)

    def caveats(self, tokenizer: Tokenizer) -> Iterator[Caveat]:
        spelt = any_of([*tokenizer.special_tokens, *tokenizer.byte_alphabet])
        yield Caveat("text that spells out a control or byte token", spelt, is_inherent=True)
        if others := tokenizer.added_tokens - tokenizer.special_tokens:
            yield Caveat("spaces beside an added token", any_of(others), is_inherent=True)
        yield from scored_pieces.piece_caveats(tokenizer)

    def write(self, tokenizer: Tokenizer, folder: Path) -> None:
        model, spacing = empty_model(), scored_pieces.Spacing.of(tokenizer)
        types = scored_pieces.token_types(tokenizer)
        for token, score, kind in zip(tokenizer.tokens, scores_of(tokenizer), types, strict=True):
            model.pieces.add(piece=token, score=score, type=kind)
        trainer, normalizer = model.trainer_spec, model.normalizer_spec
        trainer.model_type = trainer.BPE if tokenizer.family == "BPE" else trainer.UNIGRAM
        trainer.vocab_size, trainer.byte_fallback = len(tokenizer), bool(tokenizer.byte_alphabet)
        for role in ROLES:
            stated = tokenizer.config.get(f"{role}_token")
            named = scored_pieces.unknown_piece(tokenizer) if role == "unk" else stated
            setattr(trainer, f"{role}_id", tokenizer.ids.get(named or "", -1))
            # The library finds each role by its piece, and an empty one would mean the default.
            setattr(trainer, f"{role}_piece", named or f"<no {role}>")
        normalizer.precompiled_charsmap = charsmap = spacing.charsmap or _charsmap(tokenizer)
        normalizer.name = "user_defined" if charsmap else "identity"
        normalizer.add_dummy_prefix = spacing.adds_space
        normalizer.remove_extra_whitespaces = spacing.collapses_spaces
        (folder / MODEL_FILE).write_bytes(model.SerializeToString(deterministic=True))

    def encode(self, file: Path, texts: Sequence[str], like: Tokenizer) -> list[list[int]]:
        rows: list[list[int]] = load_processor(file, str(file)).encode(list(texts))
        return rows

    def own_order(self, file: Path) -> list[str]:
        processor = load_processor(file, str(file))
        return list(processor.id_to_piece(list(range(processor.get_piece_size()))))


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
    return bytes(empty_model().FromString(compiled).normalizer_spec.precompiled_charsmap)


def empty_model() -> Any:
    from sentencepiece import sentencepiece_model_pb2

    return sentencepiece_model_pb2.ModelProto()


def load_processor(file: Path, label: str) -> Any:
    from sentencepiece import SentencePieceProcessor

    try:
        return SentencePieceProcessor(model_file=str(file))
    except (OSError, RuntimeError, ValueError) as error:
        raise VocabsmithError(
            f"SentencePiece cannot load {label} ({one_line(error)[-200:]}). Check "
            "that it is a whole .model file, and not a Git LFS pointer or a .vocab list."
        ) from None
