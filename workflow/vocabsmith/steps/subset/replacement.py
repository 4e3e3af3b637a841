"""`dropped: replace`: a word keeps a token of its own, or becomes the replacement."""

from dataclasses import replace

from vocabsmith.config.subset import Subset
from vocabsmith.errors import VocabsmithError
from vocabsmith.vocabulary.components import in_sequence, parts
from vocabsmith.vocabulary.encoder import Encoder, WordSplitter
from vocabsmith.vocabulary.vocabulary import Vocabulary


def replacement_tokens(vocabulary: Vocabulary, settings: Subset) -> list[str]:
    """The forms of the replacement. The first is the one that is put in."""
    if settings.replacement is None:
        unknown = vocabulary.unknown or vocabulary.config.get("unk_token")
        if unknown is None:
            raise VocabsmithError(
                "subset.dropped: replace needs a word to put in, and the base has no unknown "
                "token. Add a replacement, such as replacement: the."
            )
        return [unknown]
    if settings.replacement in vocabulary.added_tokens:
        return [settings.replacement]
    if len(_splitter(vocabulary).words(settings.replacement.strip())) != 1:
        raise VocabsmithError(
            f"subset.replacement: {settings.replacement!r} is not one word to this tokenizer. "
            "Choose a single word."
        )
    return word_tokens(vocabulary, [settings.replacement], "subset.replacement")


def word_tokens(vocabulary: Vocabulary, texts: list[str], setting: str) -> list[str]:
    """The token of each word of `texts`, with a leading space and without."""
    splitter, tokens = _splitter(vocabulary), []
    for text in texts:
        words, added = splitter.split_groups([[text]])[0]
        tokens += added
        for word in words:
            bare = vocabulary.readable(word).strip()
            spaced, alone = splitter.words(f"a {bare}")[1:], splitter.words(bare)
            forms = [found[0] for found in (spaced, alone) if len(found) == 1] + [word]
            if not (known := [form for form in forms if form in vocabulary.ids]):
                ids = Encoder.of(vocabulary).encode([bare])[0]
                pieces = [vocabulary.readable(vocabulary.tokens[i]) for i in ids]
                raise VocabsmithError(
                    f"{setting}: {bare!r} has no token of its own (it is {pieces}), and "
                    "dropped: replace keeps only whole words. Remove it, or use dropped: split."
                )
            tokens += known
    return tokens


def as_word_list(vocabulary: Vocabulary, settings: Subset) -> Vocabulary:
    """The same tokens in a model that looks each word up whole."""
    if vocabulary.suffix:
        raise VocabsmithError(
            "subset.dropped: replace cannot be saved for a vocabulary whose words end in "
            f"{vocabulary.suffix!r}. Use dropped: split."
        )
    model = {"type": "WordLevel", "unk_token": replacement_tokens(vocabulary, settings)[0]}
    return replace(_with_words(vocabulary), model=model, merges=(), scores={})


def _splitter(vocabulary: Vocabulary) -> WordSplitter:
    return WordSplitter(_with_words(vocabulary).front_end)


def _with_words(vocabulary: Vocabulary) -> Vocabulary:
    """Where the model is handed whole documents, a word starts at each space."""
    if vocabulary.front_end.splits_words:
        return vocabulary
    space = vocabulary.front_end.space_mark or ("Ġ" if vocabulary.is_byte_level else " ")
    split = {
        "type": "Split",
        "pattern": {"String": space},
        "behavior": "MergedWithNext",
        "invert": False,
    }
    sequence = in_sequence("pretokenizers", [*parts(vocabulary.pre_tokenizer), split])
    return replace(vocabulary, pre_tokenizer=sequence)
