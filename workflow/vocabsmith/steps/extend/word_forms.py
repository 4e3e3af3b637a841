"""Turn given words into the tokens that they need, or refuse them. Planning runs this."""

from vocabsmith.errors import VocabsmithError
from vocabsmith.limits import MAX_VOCABULARY_SIZE
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES
from vocabsmith.tokenizer.tokenizer import Tokenizer

LEAD_IN = "a"
"""Put before a space and a word, to see the word as it stands inside a text."""


def refuse_impossible(tokenizer: Tokenizer, settings: Extend) -> None:
    """Raise the errors that need no counts."""
    most = max(settings.add) if isinstance(settings.add, list) else settings.add or 0
    if len(tokenizer) + most > MAX_VOCABULARY_SIZE:
        raise VocabsmithError(
            f"extend: adding {most:,} tokens to {len(tokenizer):,} would pass the limit of "
            f"{MAX_VOCABULARY_SIZE:,}. Lower add."
        )
    word_forms(tokenizer, settings.words)


def word_forms(tokenizer: Tokenizer, words: list[str]) -> dict[str, list[str]]:
    """Return each word's forms: how the model sees it with a space before it, and without."""
    words = [word for word in map(str.strip, words) if word not in tokenizer.added_tokens]
    if not words:
        return {}
    splitter = WordSplitter(tokenizer.front_end)
    alone = splitter.split_groups([[word] for word in words])
    inside = splitter.split_groups([[f"{LEAD_IN} {word}"] for word in words])
    lead_in = "".join(splitter.words(LEAD_IN))
    mark = tokenizer.front_end.space_mark
    forms, by_form = {}, dict[str, str]()
    for word, (bare, matched), (spaced, _) in zip(words, alone, inside, strict=True):
        if len(matched) == 1 and not bare:
            continue
        if matched:
            raise VocabsmithError(
                f"extend: {word!r} holds the added token {matched[0]!r}, which is cut out before "
                "the model sees any word. Add the text around it as separate words."
            )
        # A pre-tokenizer that keeps digits apart leaves the space before one on its own.
        bare = [piece for piece in bare if tokenizer.readable(piece) != " "]
        spaced = [spaced[0].removeprefix(lead_in), *spaced[1:]] if spaced else []
        spaced = [piece for piece in spaced if tokenizer.readable(piece) not in ("", " ")]
        _refuse_unless_whole(tokenizer, word, bare)
        _refuse_unless_whole(tokenizer, f" {word}", spaced)
        if (other := by_form.setdefault(bare[0], word)) != word:
            raise VocabsmithError(
                f"extend: the base's normalizer makes the same text of {other!r} and {word!r}, so "
                "they would be one token. Keep one of them in words. To tell them apart, use "
                "special: {markers: [...]}, whose tokens are matched before the normalizer."
            )
        unmarked = [bare[0].removeprefix(mark)] if mark else []
        forms[word] = list(dict.fromkeys([*spaced, *bare, *unmarked]))
    return forms


def _refuse_unless_whole(tokenizer: Tokenizer, word: str, pieces: list[str]) -> None:
    if not pieces:
        raise VocabsmithError(f"extend: the normalizer leaves nothing of {word!r}. Remove it.")
    if len(pieces) > 1:
        shown = " + ".join(repr(tokenizer.readable(piece)) for piece in pieces)
        fix = "Add those pieces as separate words"
        if word[0] in "<[":
            fix = f"A control token needs its own step: special: {{markers: [{word!r}]}}"
        raise VocabsmithError(
            f"extend: {word!r} cannot be one token, because the pre-tokenizer cuts it into "
            f"{shown} before the model sees it. {fix}."
        )
    if len(pieces[0]) > tokenizer.model.get("max_input_chars_per_word", len(pieces[0])):
        raise VocabsmithError(
            f"extend: {word!r} is longer than the {tokenizer.model['max_input_chars_per_word']} "
            "characters that this WordPiece model reads. Shorten or remove it."
        )
    if tokenizer.byte_alphabet and pieces[0].lstrip("▁") in FALLBACK_BYTES:
        raise VocabsmithError(f"extend: {word!r} is the name of a byte token. Remove it.")
