"""Every call into `tokenizers`' encoding API, which version 1.0 changes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

import tokenizers

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.tokenizer import Tokenizer

_PIPELINE = ("normalizer", "pre_tokenizer", "post_processor", "decoder", "padding", "truncation")
# No text holds this, so an echo model never matches it.
_NEVER_SEEN = "\U0010fffe\U000f0b1e\U0010ffff\U000f51d3"


class Encoder:
    """A tokenizer that encodes whole texts, the same way each time: stored padding, truncation
    and dropout are off."""

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        backend.no_padding()
        backend.no_truncation()
        if getattr(backend.model, "dropout", None):
            backend.model.dropout = None
        self._backend = backend

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        return cls.from_spec(tokenizer.to_spec())

    @classmethod
    def from_spec(cls, spec: Json) -> Self:
        return cls(_build(spec, "The tokenizer"))

    @classmethod
    def from_file(cls, path: Path) -> Self:
        with _library_errors(f"{path} does not load"):
            return cls(tokenizers.Tokenizer.from_file(str(path)))

    def encode(self, texts: Sequence[str], *, template: bool = False) -> list[list[int]]:
        """Ids per text; with `template`, the post-processor's tokens are included."""
        with _library_errors("The tokenizer cannot encode this text"):
            found = self._backend.encode_batch_fast(list(texts), add_special_tokens=template)
        return [encoding.ids for encoding in found]

    def encode_pair(self, first: str, second: str) -> tuple[list[int], list[int]]:
        """The ids and the type ids of two texts, in the post-processor's template."""
        with _library_errors("The tokenizer cannot encode this text"):
            encoding = self._backend.encode(first, second)
        return encoding.ids, encoding.type_ids

    def second_offsets(self, first: str, second: str) -> list[tuple[int, int]]:
        """For each id of a pair: the characters of `second` that it covers, which may be none."""
        with _library_errors("The tokenizer cannot encode this text"):
            encoding = self._backend.encode(first, second)
        spans = zip(encoding.offsets, encoding.sequence_ids, strict=True)
        return [span if text == 1 else (0, 0) for span, text in spans]

    def encode_with_offsets(
        self, texts: Sequence[str], *, template: bool = False
    ) -> list[tuple[list[int], list[tuple[int, int]]]]:
        """Ids per text, and the characters that each one covers."""
        with _library_errors("The tokenizer cannot encode this text"):
            found = self._backend.encode_batch(list(texts), add_special_tokens=template)
        return [(encoding.ids, encoding.offsets) for encoding in found]

    def frame(self) -> list[str]:
        """The tokens that are put around a text."""
        return [str(self._backend.id_to_token(i)) for i in self.encode([""], template=True)[0]]

    def opening(self, text: str) -> list[int]:
        """The ids that are put before a text. `text` is any that has a token."""
        with _library_errors("The tokenizer cannot encode this text"):
            encoding = self._backend.encode(text)
        return list(encoding.ids[: encoding.special_tokens_mask.index(0)])

    def decode(self, rows: Sequence[Sequence[int]], *, specials: bool = True) -> list[str]:
        with _library_errors("The tokenizer cannot decode these ids"):
            return list(self._backend.decode_batch(rows, skip_special_tokens=not specials))

    def model_alone(self) -> "WordEncoder":
        return WordEncoder(tokenizers.Tokenizer(self._backend.model))


class WordEncoder:
    """A tokenizer's model alone. It takes words as the front end hands them over."""

    def __init__(self, source: Tokenizer | tokenizers.Tokenizer) -> None:
        if not isinstance(source, Tokenizer):
            self._backend = source
            return
        model = source.model_spec()
        if model.get("dropout"):
            model["dropout"] = None
        self._backend = _build({"model": model}, "The tokenizer")

    def encode(self, words: Sequence[str]) -> list[list[int]]:
        """Ids per word."""
        tokenize = self._backend.model.tokenize
        with _library_errors("The tokenizer cannot encode this text"):
            return [[token.id for token in tokenize(word)] if word else [] for word in words]

    def encode_groups(self, groups: Sequence[Sequence[str]]) -> list[list[int]]:
        """Each group's ids, end to end. Far cheaper per word than `encode`."""
        with _library_errors("The tokenizer cannot encode this text"):
            found = self._backend.encode_batch_fast(groups, is_pretokenized=True)
        return [encoding.ids for encoding in found]


class WordSplitter:
    """Cuts text into words with the real front end, and a model that only echoes them."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._added = [token.content for token in front_end.added]
        # Unigram fuses unknown characters into one token that keeps their text.
        echo = {"type": "Unigram", "unk_id": 0, "vocab": [[_NEVER_SEEN, 0.0]]}
        spec = {
            "added_tokens": [
                {"id": position + 1, **asdict(token)}
                for position, token in enumerate(front_end.added)
            ],
            "normalizer": front_end.normalizer,
            "pre_tokenizer": front_end.pre_tokenizer,
            "model": echo,
        }
        self._backend = _build(spec, "The tokenizer")

    @classmethod
    def without_added_tokens(cls, front_end: FrontEnd) -> Self:
        return cls(replace(front_end, added=()))

    def words(self, text: str) -> list[str]:
        """The words that the model gets, in order; matched added tokens are left out."""
        return self.split_groups([[text]])[0][0]

    def split_groups(self, groups: Sequence[Sequence[str]]) -> list[tuple[list[str], list[str]]]:
        """Per group of separate texts: its words, and the added tokens that matched."""
        with _library_errors("The tokenizer cannot split this text"):
            encodings = self._backend.encode_batch(groups, is_pretokenized=True)
        found: list[tuple[list[str], list[str]]] = []
        for encoding in encodings:
            words, ids = encoding.tokens, encoding.ids
            if any(ids):
                words = [word for word, token_id in zip(words, ids, strict=True) if not token_id]
            found.append((words, [self._added[token_id - 1] for token_id in filter(None, ids)]))
        return found

    def normalize(self, text: str) -> str:
        normalizer = self._backend.normalizer
        return text if normalizer is None else str(normalizer.normalize_str(text))


def scores_as_parsed(scores: Sequence[float]) -> list[float]:
    """Return Unigram's scores as the library holds them.

    Its JSON parser can miss the last bit, and that decides ties. They are loaded with one piece for
    all, which spares it building a large trie.
    """
    distinct = list(set(scores))
    model = {"type": "Unigram", "unk_id": 0, "vocab": [("a", score) for score in distinct]}
    saved = json.loads(_build({"model": model}, "The tokenizer").to_str())["model"]["vocab"]
    parsed = {score: held for score, (_, held) in zip(distinct, saved, strict=True)}
    return [parsed[score] for score in scores]


def canonical_pipeline(spec: Json, label: str = "The tokenizer") -> Json:
    """The parts of `spec` around its model, in today's spelling and with defaults filled in."""
    model = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    pipeline = {name: spec.get(name) for name in _PIPELINE}
    canonical = json.loads(_build({**pipeline, "model": model}, label).to_str())
    return {name: canonical[name] for name in _PIPELINE}


def _build(spec: Json, label: str) -> tokenizers.Tokenizer:
    with _library_errors(f"{label} does not load"):
        return tokenizers.Tokenizer.from_str(json.dumps(spec))


@contextmanager
def _library_errors(what: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # The library raises plain Exception, and a Rust panic is not even that.
        if type(error) is not Exception and type(error).__name__ != "PanicException":
            raise
        if "retry-limit" in str(error):
            raise VocabsmithError(
                f"{what}: its regular expression backtracks without end. Rewrite `pattern` so that "
                "no repeat holds another, as (a+)+ does, or use a named `split`."
            ) from None
        raise VocabsmithError(
            f"{what}: tokenizers says {str(error)!r}. `vocabsmith inspect` lists a tokenizer's "
            "faults, each with its fix."
        ) from None
