"""What stands in for a dropped token: the replacement in the text, and a placeholder at its id."""

from dataclasses import replace

from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.components import in_sequence, parts
from vocabsmith.tokenizer.encoder import Encoder, WordSplitter
from vocabsmith.tokenizer.phrases import cuts_phrases
from vocabsmith.tokenizer.spelling import placeholder, replacing
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NO_PLAIN_SPACE = replacing("<dropped ", "<dropped\xa0")


def replacement_tokens(tokenizer: Tokenizer, settings: Subset) -> list[str]:
    """Return the forms of the replacement. The first is the one that is put in."""
    if settings.replacement is None:
        unknown = tokenizer.unknown or tokenizer.config.get("unk_token")
        if unknown is None:
            raise VocabsmithError(
                "subset.dropped: replace needs a word to put in, and the base has no unknown "
                "token. Add a replacement, such as replacement: the."
            )
        return [unknown]
    if settings.replacement in tokenizer.added_tokens:
        return [settings.replacement]
    if len(_splitter(tokenizer).words(settings.replacement.strip())) != 1:
        raise VocabsmithError(
            f"subset.replacement: {settings.replacement!r} is not one word to this tokenizer. "
            "Choose a single word."
        )
    return word_tokens(tokenizer, [settings.replacement], "subset.replacement")


def word_tokens(tokenizer: Tokenizer, texts: list[str], setting: str) -> list[str]:
    """Return the token of each word of `texts`, with a leading space and without."""
    splitter, tokens = _splitter(tokenizer), []
    for text in texts:
        words, added = splitter.split_groups([[text]])[0]
        tokens += added
        for word in words:
            bare = tokenizer.readable(word).strip()
            spaced, alone = splitter.words(f"a {bare}")[1:], splitter.words(bare)
            forms = [found[0] for found in (spaced, alone) if len(found) == 1] + [word]
            if not (known := [form for form in forms if form in tokenizer.ids]):
                ids = Encoder.of(tokenizer).encode([bare])[0]
                pieces = [tokenizer.readable_at(i) for i in ids]
                raise VocabsmithError(
                    f"{setting}: {bare!r} has no token of its own (it is {pieces}), and "
                    "dropped: replace keeps only whole words. Remove it, or use dropped: split."
                )
            tokens += known
    return tokens


def as_word_list(tokenizer: Tokenizer, settings: Subset) -> Tokenizer:
    """Put the same tokens in a model that looks each word up whole."""
    if tokenizer.suffix:
        raise VocabsmithError(
            "subset.dropped: replace cannot be saved for a vocabulary whose words end in "
            f"{tokenizer.suffix!r}. Use dropped: split."
        )
    if cuts_phrases(tokenizer.pre_tokenizer):
        raise VocabsmithError(
            "subset.dropped: replace would replace whole lines, because a tokenizer with "
            "superwords does not cut text into words. Use dropped: split."
        )
    model = {"type": "WordLevel", "unk_token": replacement_tokens(tokenizer, settings)[0]}
    return replace(_with_words(tokenizer), model=model, merges=(), scores={})


def _splitter(tokenizer: Tokenizer) -> WordSplitter:
    return WordSplitter(_with_words(tokenizer).front_end)


def _with_words(tokenizer: Tokenizer) -> Tokenizer:
    """Make each space start a word, if the model is handed whole documents."""
    if tokenizer.front_end.splits_words:
        return tokenizer
    space = tokenizer.front_end.space_mark or ("Ġ" if tokenizer.is_byte_level else " ")
    split = {
        "type": "Split",
        "pattern": {"String": space},
        "behavior": "MergedWithNext",
        "invert": False,
    }
    sequence = in_sequence("pretokenizers", [*parts(tokenizer.pre_tokenizer), split])
    return replace(tokenizer, pre_tokenizer=sequence)


def with_placeholders(smaller: Tokenizer, base_tokens: tuple[str, ...]) -> Tokenizer:
    """Give each token its id in the base, and fill the other ids with placeholders."""
    tokens = tuple(
        token if token in smaller.ids else placeholder(token_id)
        for token_id, token in enumerate(base_tokens)
    )
    if not _can_match_placeholders(smaller):
        return replace(smaller, tokens=tokens)
    normalizer = in_sequence("normalizers", [*parts(smaller.normalizer), _NO_PLAIN_SPACE])
    return replace(smaller, tokens=tokens, normalizer=normalizer)


def _can_match_placeholders(tokenizer: Tokenizer) -> bool:
    """Return whether a text could spell a placeholder.

    Nearly every front end cuts at its space or respells it, and merges never reach one.
    """
    if tokenizer.family == "BPE" and not tokenizer.model.get("ignore_merges"):
        return False
    words = WordSplitter.without_added_tokens(tokenizer.front_end).words(placeholder(0))
    return any(placeholder(0) in word for word in words)
