"""One of the two tokenizers. It may have faults: a damaged copy is a common thing to compare."""

from functools import cached_property
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.as_loaded import as_loaded
from vocabsmith.tokenizer.components import part_types
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.faults import merge_pairs
from vocabsmith.tokenizer.files import read_saved
from vocabsmith.tokenizer.loading import faults_of
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES, is_placeholder


class Side:
    def __init__(self, path: Path, label: str) -> None:
        self.label = label
        saved = read_saved(path, label)
        self.faults, self.saved_config = faults_of(saved), saved.config
        loaded = as_loaded(saved)
        self.tokenizer, self.spec = loaded.tokenizer, loaded.spec
        self.ids = {token: i for token, i in loaded.ids.items() if not is_placeholder(token)}
        self.tokens = {i: token for token, i in loaded.ids.items()}
        self.encoder: Encoder | None = None
        """None if `tokenizers` refuses the file."""
        try:
            self.encoder = Encoder.from_spec(self.spec)
        except VocabsmithError as error:
            if not self.faults:
                raise VocabsmithError(f"{label}: {error}") from None

    @cached_property
    def ranks(self) -> dict[tuple[str, str], int]:
        """The place of each merge. Of a repeated one, the library keeps the last."""
        merges = enumerate(merge_pairs(self.spec["model"]))
        return {merge: rank for rank, merge in merges if len(merge) == 2}

    @cached_property
    def options(self) -> Json:
        """The model's settings. Older files leave out those that are off."""
        return {key: value for key, value in self.tokenizer.model.items() if value}

    @cached_property
    def spelling(self) -> tuple[object, ...]:
        """How tokens are spelt. Where this is equal, equal tokens stand for equal text."""
        tokenizer = self.tokenizer
        marks = (tokenizer.front_end.space_mark, tokenizer.prefix, tokenizer.suffix)
        return (tokenizer.is_byte_level, self._implies_spaces, *marks)

    def text_bytes(self, token: str) -> bytes:
        """Return the text that a token stands for: `Ġcat`, `▁cat` and WordPiece's `cat`
        are " cat", and `##cat` is "cat"."""
        tokenizer = self.tokenizer
        if token in tokenizer.added_tokens:
            return token.encode()
        if tokenizer.suffix and token.endswith(tokenizer.suffix):
            return tokenizer.token_bytes(token.removesuffix(tokenizer.suffix)) + b" "
        if tokenizer.continues_word(token):
            return tokenizer.token_bytes(token.removeprefix(tokenizer.prefix))
        return b" " * self._implies_spaces + tokenizer.token_bytes(token)

    def encode(self, texts: list[str], *, template: bool = False) -> list[list[int] | None]:
        """Return the ids of each text; None for one that raises an error."""
        if self.encoder is None:
            return [None] * len(texts)
        try:
            return [*self.encoder.encode(texts, template=template)]
        except VocabsmithError:
            if len(texts) == 1:
                return [None]
            return [self.encode([text], template=template)[0] for text in texts]

    @cached_property
    def _implies_spaces(self) -> bool:
        tokenizer = self.tokenizer
        if tokenizer.is_byte_level or tokenizer.front_end.space_mark or tokenizer.suffix:
            return False
        is_split = bool(part_types(tokenizer.pre_tokenizer))
        return bool(tokenizer.prefix) or (tokenizer.family == "WordLevel" and is_split)


def counterparts(a: Side, b: Side) -> dict[str, str]:
    """Map each token of `a` that `b` has too to its name there."""
    if is_spelt_alike(a, b):
        return {token: token for token in a.ids if token in b.ids}
    found = {}
    unmatched: dict[bytes, list[str]] = {}
    # `A` and `<0x41>` are the same byte, and encoding uses the first.
    for token in sorted(b.ids, key=FALLBACK_BYTES.__contains__):
        unmatched.setdefault(b.text_bytes(token), []).append(token)
    for token in sorted(a.ids, key=FALLBACK_BYTES.__contains__):
        if names := unmatched.get(a.text_bytes(token)):
            found[token] = names.pop(0)
    return {token: found[token] for token in a.ids if token in found}


def is_spelt_alike(a: Side, b: Side) -> bool:
    """Return whether tokens can be matched by name, as in one vocabulary under two pipelines."""
    return a.spelling == b.spelling or a.ids.keys() == b.ids.keys()
