"""A tokenizer from a hand-written list."""

from pathlib import Path

from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.names import user_path
from vocabsmith.steps.special_tokens import Specials, choose_specials, is_bracketed, usual_role
from vocabsmith.steps.step import Outcome
from vocabsmith.steps.vocab.dead_ends import dead_end_notes
from vocabsmith.steps.vocab.entries import ListedToken
from vocabsmith.steps.vocab.list_file import (
    SPLITS_AT_WHITESPACE,
    is_rare_space,
    read_list,
)
from vocabsmith.steps.vocab.sentencepiece import with_piece_model
from vocabsmith.steps.vocab.settings import Vocab
from vocabsmith.steps.vocab.splits import kmer_length, missing_setting_notes, splitting
from vocabsmith.tokenizer.encoder import canonical_pipeline
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.spelling import WHITESPACE
from vocabsmith.tokenizer.tokenizer import Tokenizer

LISTED = "listed"
_WORDPIECE_WORD_LIMIT = 100


def vocab(settings: Vocab, root: Path = Path()) -> Outcome:
    """Read the list, and build the tokenizer that its split calls for."""
    file = root / user_path(settings.file)
    entries, notes, _, scores = read_list(file, settings)
    listed = [entry.text for entry in entries]
    if settings.space and settings.space not in listed:
        raise VocabsmithError(
            f"vocab: space is {settings.space!r}, which {file} does not list."
            f"{suggestion(settings.space, listed) or ' Add it there, or correct space.'}"
        )
    specials, unknown = _specials(settings, [text for text in listed if text != settings.space])
    ordinary = [entry for entry in entries if entry.text not in specials.tokens]
    texts = [entry.text for entry in ordinary]
    if not texts:
        raise VocabsmithError(f"{file} lists only special tokens. Add the tokens of your text.")
    added = [_added_token(token, settings) for token in specials.tokens]
    added += _matched_first(settings, texts)
    _refuse_impossible_entries(ordinary, added, settings, file)
    tokens = tuple(dict.fromkeys([*listed, unknown, *specials.tokens]))
    parts = {
        **splitting(settings, texts, specials.tokens),
        "post_processor": specials.post_processor,
    }
    tokenizer = Tokenizer(
        tokens=tokens,
        model=_model(settings, unknown, texts),
        added=tuple(added),
        config=specials.config,
        **canonical_pipeline(parts),
    )
    if settings.split == "sentencepiece":
        tokenizer, model_notes = with_piece_model(tokenizer, ordinary, scores, file)
        notes += model_notes
    if settings.split in ("longest", "wordpiece"):
        notes += dead_end_notes(tokenizer, texts)
    notes += missing_setting_notes(settings, texts, file)
    reasons = dict.fromkeys(tokens, "special") | dict.fromkeys(listed, LISTED)
    return Outcome(tokenizer, notes, reasons)


def _specials(settings: Vocab, listed: list[str]) -> tuple[Specials, str]:
    """Return the special tokens, and the model's unknown token."""
    roles = dict(settings.roles)
    unknown = settings.unknown or roles.get("unk")
    # As a special token, N or "the" would cut other words apart and vanish on decoding.
    is_plain = unknown is not None and not is_bracketed(unknown)
    roles.pop("unk", None)
    if unknown and not is_plain:
        roles["unk"] = unknown
    # Where entries have a fixed length, a longer one in brackets can only be special.
    fixed_length = {"characters": 1, "kmer": kmer_length(settings, listed)}.get(settings.split)
    recognised = [
        token
        for token in listed
        if usual_role(token) or (fixed_length and len(token) > fixed_length and is_bracketed(token))
    ]
    specials = choose_specials(
        [*recognised, *settings.special_tokens],
        roles,
        ["pad", "mask"] if is_plain else ["unk", "pad", "mask"],
        settings.template,
        style="[",
    )
    return specials, unknown or specials.roles["unk"]


def _added_token(token: str, settings: Vocab) -> AddedToken:
    # A bare name such as PAD must not match inside PADDLE.
    is_word = not is_bracketed(token) and settings.split in ("whitespace", "wordpiece")
    return AddedToken(token, single_word=is_word)


def _matched_first(settings: Vocab, texts: list[str]) -> list[AddedToken]:
    """Make added tokens of the ordinary entries that the split would lose."""
    if settings.split in SPLITS_AT_WHITESPACE:
        return [AddedToken(text, special=False) for text in texts if is_rare_space(text)]
    if settings.space and (len(settings.space) > 1 or settings.split == "regex"):
        return [AddedToken(settings.space, normalized=True, special=False)]
    return []


def _model(settings: Vocab, unknown: str, texts: list[str]) -> Json:
    if settings.split != "wordpiece":
        return {"type": "WordLevel", "unk_token": unknown}
    return {
        "type": "WordPiece",
        "unk_token": unknown,
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": max(_WORDPIECE_WORD_LIMIT, 2 * max(map(len, texts))),
    }


def _refuse_impossible_entries(
    entries: list[ListedToken], added: list[AddedToken], settings: Vocab, file: Path
) -> None:
    """Raise if the split could never give one of the entries."""
    k = kmer_length(settings, [entry.text for entry in entries])
    lengths = {len(entry.text) for entry in entries}
    if settings.k and max(lengths) < k:
        raise VocabsmithError(
            f"vocab: k is {k}, but the longest entry of {file} has {max(lengths)} letters, so "
            "every k-mer would be unknown. Correct k, or remove it to use the list's own length."
        )
    cutting = [token.content for token in added if not token.single_word]
    spaces = set(WHITESPACE if settings.split in SPLITS_AT_WHITESPACE else "")
    whole = {token.content for token in added}
    for text, line in entries:
        if text in whole or (is_rare_space(text.removeprefix("##")) and text[2:] in whole):
            continue
        if not spaces.isdisjoint(text):
            problem = (
                f"holds whitespace, where split: {settings.split} cuts. Put one token on each "
                "line, set column if the file is a table, or use split: longest"
            )
        elif " " in text and settings.space not in (None, " "):
            problem = f"holds a space, which is read as {settings.space!r}. Write that instead"
        elif settings.split == "sentencepiece" and (" " in text or "\t" in text.strip()):
            problem = (
                "holds a space or a tab. Write a space as ▁, and give every line a score or none"
            )
        elif text == settings.unknown:
            continue
        elif settings.split == "characters" and len(text) > 1:
            problem = f"is {len(text)} characters. Use split: longest, or make it a special token"
        elif settings.split == "kmer" and len(text) > k:
            problem = f"is longer than k, {k}. Correct it or k, or use split: longest"
        elif inside := next((token for token in cutting if token in text), None):
            kind = "space" if inside == settings.space else "special token"
            problem = f"holds the {kind} {inside!r}, which would cut it. Rename one of them"
        else:
            continue
        raise VocabsmithError(f"{file}, line {line}: {text!r} {problem}.")
