"""A saved tokenizer under test, with what it makes of each text remembered."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from vocabsmith.counting.count import count_texts
from vocabsmith.counting.words import commonest_first, model_words
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.encoder import Encoder, WordEncoder
from vocabsmith.tokenizer.files import SavedTokenizer, read_saved
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer


class ReloadedTokenizer:
    """A tokenizer read back from its folder, so that nothing comes from the step that made it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._ids: dict[str, list[int]] = {}
        self._offsets: dict[str, list[tuple[int, int]]] = {}
        self._decoded: dict[str, str] = {}
        self._word_tokens: dict[str, list[str]] = {}
        self.words: dict[str, list[tuple[str, list[int]]]] = {}
        """By text: its words as people read them, each with its ids."""
        self.figures: dict[tuple[str, ...], Json] = {}
        """By the texts that they were measured on."""

    @cached_property
    def saved(self) -> SavedTokenizer:
        return read_saved(self.folder)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return reload_tokenizer(self.folder)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.from_file(self.folder / "tokenizer.json")

    @cached_property
    def word_encoder(self) -> WordEncoder:
        return self.encoder.model_alone()

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        new = [text for text in dict.fromkeys(texts) if text not in self._ids]
        self._ids.update(zip(new, self.encoder.encode(new), strict=True))
        return [self._ids[text] for text in texts]

    def offsets(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """Return, for each text, the characters that each id covers."""
        new = [text for text in dict.fromkeys(texts) if text not in self._offsets]
        for text, found in zip(new, self.encoder.encode_with_offsets(new), strict=True):
            self._ids[text], self._offsets[text] = found
        return [self._offsets[text] for text in texts]

    def can_encode(self, text: str) -> bool:
        try:
            self.ids([text])
        except VocabsmithError:
            return False
        return True

    def tokens(self, texts: Sequence[str]) -> list[list[str]]:
        return self._named(self.ids(texts))

    def word_tokens(self, words: Sequence[str]) -> list[list[str]]:
        """Encode each word with the model alone."""
        new = [word for word in words if word not in self._word_tokens]
        self._word_tokens.update(zip(new, self._named(self.word_encoder.encode(new)), strict=True))
        return [self._word_tokens[word] for word in words]

    def word_counts(self, texts: Sequence[str]) -> dict[str, int]:
        """Count the words that the model is handed, in a fixed order."""
        table = commonest_first(model_words(count_texts(texts, self.tokenizer.front_end)))
        return dict(zip(table["word"].to_pylist(), table["count"].to_pylist(), strict=True))

    def round_trips(self, texts: Sequence[str]) -> list[bool]:
        """Return, for each text, whether it decodes to itself."""
        new = [text for text in dict.fromkeys(texts) if text not in self._decoded]
        self._decoded.update(zip(new, self.encoder.decode(self.ids(new)), strict=True))
        return [self._decoded[text] == text for text in texts]

    def unknowns(self, texts: Sequence[str]) -> list[int]:
        """Return, for each text, how often the model's unknown token comes out."""
        unknown = self.tokenizer.unknown_id
        return [0 if unknown is None else row.count(unknown) for row in self.ids(texts)]

    def _named(self, rows: list[list[int]]) -> list[list[str]]:
        name = self.tokenizer.tokens.__getitem__
        return [list(map(name, row)) for row in rows]
