"""The part of a tokenizer that turns text into words."""

from dataclasses import asdict, dataclass
from typing import Self

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import parts


@dataclass(frozen=True)
class AddedToken:
    """A token that is matched in the text before the model sees it."""

    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = True


@dataclass(frozen=True)
class FrontEnd:
    """Tokenizers with equal front ends hand their models the same words, so they share counts."""

    added: tuple[AddedToken, ...] = ()
    normalizer: Json | None = None
    pre_tokenizer: Json | None = None
    seams: tuple[str, ...] = ()
    """Where nothing splits text into words: the kinds of position that no token spans. Words are
    cut there instead. See `tokenizer.seams`."""

    @property
    def splits_words(self) -> bool:
        """False for the Llama 2 layout, where the model is handed whole documents."""
        return not all(
            (part["type"] == "Metaspace" and not part.get("split", True))
            or (part["type"] == "ByteLevel" and not part.get("use_regex", True))
            # Gemma splits at spaces, after its normalizer has replaced them all.
            or (part.get("pattern") == {"String": " "} and self._normalizes_spaces_away)
            for part in parts(self.pre_tokenizer)
        )

    @property
    def _normalizes_spaces_away(self) -> bool:
        return FrontEnd(normalizer=self.normalizer).space_mark not in (None, " ")

    @property
    def space_mark(self) -> str | None:
        """The character that stands for a space in SentencePiece-style words."""
        for part in parts(self.normalizer) + parts(self.pre_tokenizer):
            if part["type"] == "Metaspace":
                return str(part["replacement"])
            is_space = part["type"] == "Replace" and part["pattern"] == {"String": " "}
            if is_space and len(part["content"]) == 1:
                return str(part["content"])
        return None

    def to_json(self) -> Json:
        return asdict(self)

    @classmethod
    def from_json(cls, content: Json) -> Self:
        added = tuple(AddedToken(**token) for token in content["added"])
        return cls(added, content["normalizer"], content["pre_tokenizer"], tuple(content["seams"]))
