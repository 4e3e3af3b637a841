"""The tokenizer before any learning. This runs while the workflow is planned, so it stays light."""

from dataclasses import dataclass, field, replace
from itertools import takewhile

from vocabsmith.config.learning import LEARNT
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.special_tokens import choose_specials
from vocabsmith.steps.train.pipeline import pipeline
from vocabsmith.steps.train.settings import PIPELINE_SETTINGS, Train
from vocabsmith.tokenizer.encoder import canonical_pipeline
from vocabsmith.tokenizer.front_end import AddedToken, FrontEnd
from vocabsmith.tokenizer.phrases import cutting_phrases, cutting_words
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET, FALLBACK_ALPHABET
from vocabsmith.tokenizer.tokenizer import Tokenizer

_DEFAULT_ALPHABETS = {"bpe": "bytes", "unigram": "byte_fallback"}
FROM_WORDS, FROM_PHRASES = LEARNT, f"{LEARNT} from phrases"
DISPLACED = "displaced_merges"
"""The key in `Outcome.for_checks` of the merges that gave way to superwords."""


@dataclass(frozen=True)
class Learned:
    """What fills a blank tokenizer up, to any size of a sweep."""

    alphabet: list[str]
    """The characters that every size needs."""
    notes: list[str]
    additions: list[list[str]]
    """Further tokens, best first, each whole or as its two parts."""
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    """For Unigram, in place of additions: the pieces at each size."""
    superwords: dict[str, list[list[str]]] = field(default_factory=dict)
    """At each size: the merges that take the place of its last additions."""


def blank_tokenizer(settings: Train, base: Tokenizer | None) -> Tokenizer:
    """Make the pipeline, the special tokens and the part of the alphabet that no corpus changes."""
    blank = _blank(settings, base)
    refuse_small_size(settings.sizes[0], blank)
    if settings.superwords:
        _refuse_superwords(settings, blank)
    if settings.fair and blank.family in ("Unigram", "WordLevel"):
        raise VocabsmithError(
            f"train: fair chooses one merge at a time, and {blank.family} is not made of merges. "
            "Use algorithm: bpe, or remove fair."
        )
    return blank


def reserved_names(settings: Train) -> list[str]:
    return [f"<|reserved_{number}|>" for number in range(settings.reserved)]


def training_front_end(settings: Train, base: Tokenizer | None) -> FrontEnd:
    """Return the front end whose words `train` learns from."""
    if base is not None:
        return replace(base.front_end, pre_tokenizer=cutting_words(base.pre_tokenizer))
    # A blank tokenizer has no merges yet, which would make every position a seam.
    return replace(_blank(settings, None).front_end, seams=())


def refuse_small_size(size: int, blank: Tokenizer, characters: int = 0) -> None:
    """Raise if `size` cannot hold the blank tokenizer and this many more characters."""
    if size >= len(blank) + characters:
        return
    fixed = _fixed_tokens(blank)
    reserved = sum(token.startswith("<|reserved_") for token in fixed)
    byte_tokens = len(blank) - len(fixed) if blank.is_byte_level else len(blank.byte_alphabet)
    shares = {
        "special or added tokens": len(fixed) - reserved,
        "reserved tokens": reserved,
        "byte tokens": byte_tokens,
        "tokens for single characters": len(blank) - len(fixed) - byte_tokens + characters,
    }
    advice = "Raise size" + ", or lower reserved" * bool(reserved)
    if characters:
        advice += ", or set min_count to leave rare characters unknown"
    elif byte_tokens:
        advice += ", or train without a base and with alphabet: characters, which needs no bytes"
    elif blank.family != "WordLevel":
        advice += ", and leave room for each character of the corpus as well"
    raise VocabsmithError(
        f"train: size {size:,} is too small. The least size is {len(blank) + characters:,}: "
        f"{' + '.join(f'{count:,} {what}' for what, count in shares.items() if count)}. {advice}."
    )


def closing_tokens(base: Tokenizer | None) -> list[str]:
    """Return the special and added tokens that end a base's vocabulary.

    They stay at the end, in order, because models such as Whisper and T5 count on that.
    """
    if base is None:
        return []
    return list(takewhile(_fixed_tokens(base).__contains__, reversed(base.tokens)))[::-1]


def _refuse_superwords(settings: Train, blank: Tokenizer) -> None:
    is_plain_bpe = blank.family == "BPE" and not (blank.prefix or blank.suffix)
    if not (is_plain_bpe and cutting_phrases(blank.pre_tokenizer)):
        raise VocabsmithError(
            "train: superwords needs byte-level BPE with the split of GPT-2, GPT-4 or Qwen, and "
            f"the base is {blank.kind} that cuts text in another way. Remove superwords, or remove "
            "base."
        )
    size = settings.sizes[0]
    if (left := size - settings.superword_count(size)) < len(blank):
        raise VocabsmithError(
            f"train: superwords: {settings.superwords} leaves {left:,} of the {size:,} tokens, but "
            f"the bytes and special tokens need {len(blank):,}. Lower superwords, or raise size."
        )


def _blank(settings: Train, base: Tokenizer | None) -> Tokenizer:
    if base is None:
        empty = _from_settings(settings)
        has_fallback = bool(empty.model.get("byte_fallback"))
    else:
        _refuse_pipeline_settings(settings, base)
        fixed = tuple(sorted(_fixed_tokens(base), key=base.ids.__getitem__))
        cuts = cutting_words(base.pre_tokenizer)
        empty = replace(base, tokens=fixed, merges=(), pre_tokenizer=cuts)
        has_fallback = bool(base.byte_alphabet)
    spare = [name for name in reserved_names(settings) if name not in empty.ids]
    tokens = dict.fromkeys([*empty.tokens, *spare, *_fixed_alphabet(empty, has_fallback)])
    added = (*empty.added, *map(AddedToken, spare))
    return replace(empty, tokens=tuple(tokens), added=added, scores={})


def _fixed_tokens(tokenizer: Tokenizer) -> frozenset[str]:
    return tokenizer.added_tokens | tokenizer.referenced_tokens


def _fixed_alphabet(empty: Tokenizer, has_fallback: bool) -> list[str]:
    if empty.family == "WordLevel":
        return []
    if empty.is_byte_level:
        return [
            prefix + character + suffix
            for suffix in dict.fromkeys(["", empty.suffix])
            for prefix in dict.fromkeys(["", empty.prefix])
            for character in sorted(BYTE_LEVEL_ALPHABET)
        ]
    if not has_fallback:
        return []
    characters = set(empty.front_end.space_mark or "")
    if empty.family == "Unigram":
        # Unigram would take the text "<0x41>" for that byte's token, had it no other way.
        characters.update(*FALLBACK_ALPHABET)
    return [*FALLBACK_ALPHABET, *sorted(characters)]


def _refuse_pipeline_settings(settings: Train, base: Tokenizer) -> None:
    if settings.algorithm not in (None, base.family.lower()):
        raise VocabsmithError(
            f"train: the base is {base.family}, and training with a base keeps its algorithm. "
            f"Remove algorithm, or remove base to train {settings.algorithm} from scratch."
        )
    if given := settings.given(*PIPELINE_SETTINGS):
        raise VocabsmithError(
            f"train: a base brings its own pipeline and special tokens, so {given[0]} cannot be "
            f"set. Remove {given[0]}, or remove base to train from scratch."
        )


def _from_settings(settings: Train) -> Tokenizer:
    algorithm = settings.algorithm or "bpe"
    alphabet = settings.alphabet or _DEFAULT_ALPHABETS.get(algorithm, "characters")
    is_bert_like = algorithm == "wordpiece"
    needed = ["pad"] if alphabet == "bytes" else ["pad", "unk"]
    if settings.special_tokens is None:
        needed += ["cls", "sep", "mask"] if is_bert_like else ["bos", "eos", "mask"]
    specials = choose_specials(
        settings.special_tokens or [],
        settings.roles,
        needed,
        settings.template or ("cls_sep" if is_bert_like else "none"),
        style="[" if is_bert_like else "<",
    )
    parts = {**pipeline(settings, algorithm, alphabet), "post_processor": specials.post_processor}
    blank = Tokenizer(
        tokens=specials.tokens,
        model=_model(algorithm, specials.roles.get("unk"), alphabet == "byte_fallback"),
        added=tuple(AddedToken(token) for token in specials.tokens),
        config=specials.config,
        **canonical_pipeline(parts),
    )
    _refuse_clashing_specials(blank, alphabet)
    return blank


def _refuse_clashing_specials(blank: Tokenizer, alphabet: str) -> None:
    """Raise if a special token would share its id with a byte that is spelt the same way."""
    fixed = set(_fixed_alphabet(blank, alphabet == "byte_fallback"))
    for token in blank.tokens:
        if token in fixed and not (len(token) == 1 and token.isascii()):
            raise VocabsmithError(
                f"train: the special token {token!r} is also how this tokenizer spells a byte or "
                "a space. Choose another name, such as <sep>."
            )


def _model(algorithm: str, unknown: str | None, byte_fallback: bool) -> Json:
    models: dict[str, Json] = {
        "bpe": {"type": "BPE", "byte_fallback": byte_fallback},
        "unigram": {"type": "Unigram", "byte_fallback": byte_fallback},
        "wordlevel": {"type": "WordLevel"},
        "wordpiece": {
            "type": "WordPiece",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    return {**models[algorithm], "unk_token": unknown}
