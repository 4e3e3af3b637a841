"""A vocabulary file, however it was saved, to its distinct entries."""

import re
import string
import unicodedata
from collections.abc import Callable
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.limits import MAX_VOCABULARY_SIZE
from vocabsmith.reading.decoding import read_text
from vocabsmith.steps.vocab.entries import ListedToken, Listing
from vocabsmith.steps.vocab.json_list import read_json_list
from vocabsmith.steps.vocab.settings import Vocab
from vocabsmith.steps.vocab.table import read_table
from vocabsmith.tokenizer.spelling import SPACE_MARK, WHITESPACE

_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")
_TABLES = (".csv", ".tsv", ".tab")
_NUMBER = r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?"
_BESIDE_A_NUMBER = {
    1: re.compile(rf"([^ \t]+)[ \t]+{_NUMBER}(?: #fairseq:overwrite)? *"),
    2: re.compile(rf" *{_NUMBER}[ \t]+([^ \t]+) *"),
}
"""By the column that has the token."""
_PIECE_AND_SCORE = re.compile(
    r" *([^\t ]+|\t+)[\t ]+([-+]?[\d.,]+(?:[eE][-+]?\d+)?)(?: #fairseq:overwrite)?\s*"
)
_STARTS_LIKE_JSON = re.compile(r'\s*[\[{]\s*"[^\r\n]*"\s*[,:]')
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ufffd]")
_SPREADSHEET_ERROR = re.compile(r"#(NAME\?|N/A|REF!|VALUE!|DIV/0!|ERROR!)")
SPLITS_AT_WHITESPACE = ("whitespace", "wordpiece", "kmer")


def read_list(file: Path, settings: Vocab) -> Listing:
    """Read a list's entries in id order, with notes on whatever was in doubt."""
    _refuse_unreadable(file)
    listing = _listing(_without_fence(read_text(file)), file, settings)
    notes = list(listing.notes)
    entries, scores = listing.entries, listing.scores
    if not listing.exact:
        entries = [ListedToken(_trimmed(text), line) for text, line in entries]
        scores = {_trimmed(text): score for text, score in scores.items()}
        trimmed = [old for old, new in zip(listing.entries, entries, strict=True) if old != new]
        if trimmed and settings.split not in SPLITS_AT_WHITESPACE:
            notes.append(
                f"{file}: spaces around {len(trimmed):,} entries were removed, first on line "
                f"{trimmed[0].line}. To keep them, save the list as JSON."
            )
    _refuse_bad_entries(entries, file)
    return Listing(entries, notes + _suspicions(entries, file), scores=scores)


def is_rare_space(text: str) -> bool:
    """Whether this is whitespace that nobody types on an empty line, such as a no-break space."""
    return not text.strip(WHITESPACE) and not any(map(str.isascii, text)) and bool(text)


def _trimmed(text: str) -> str:
    plain = text.strip(string.whitespace)
    if is_rare_space(plain.removeprefix("##")):
        return plain
    return text.strip(WHITESPACE) or text


def _suspicions(entries: list[ListedToken], file: Path) -> list[str]:
    """Write notes on entries that are valid, but are more often an accident of saving."""
    kinds: dict[str, Callable[[str], object]] = {
        "are not in NFC, so typed text will not match them": _is_decomposed,
        "hold an invisible character": _INVISIBLE.search,
    }
    return [
        f"{file}: {len(found):,} entries {kind}, such as {found[0].text!r} on line "
        f"{found[0].line}. They were taken as they are."
        for kind, matches in kinds.items()
        if (found := [entry for entry in entries if len(entry.text) > 1 and matches(entry.text)])
    ]


def _is_decomposed(text: str) -> bool:
    return not unicodedata.is_normalized("NFC", text)


def _refuse_unreadable(file: Path) -> None:
    if not file.is_file():
        problem = "is a folder" if file.is_dir() else "does not exist"
        raise VocabsmithError(f"vocab: {file} {problem}. Set file to the list of tokens.")
    if file.suffix.lower() in _SPREADSHEETS:
        raise VocabsmithError(f"vocab: {file} is a spreadsheet. Save it as CSV UTF-8.")


def _without_fence(text: str) -> str:
    """Remove the code fence around a list copied from Markdown, and keep its line numbers."""
    fenced = re.fullmatch(r"```\w*([\r\n].*[\r\n])```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def _listing(text: str, file: Path, settings: Vocab) -> Listing:
    suffix = file.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        return read_json_list(text, file, settings.column)
    if suffix not in _TABLES and (pieces := _read_pieces(text, settings)):
        return pieces
    if suffix in _TABLES or settings.column:
        # Elsewhere, a CSV file's only column may hold entries with spaces.
        at_spaces = suffix not in _TABLES or settings.split in SPLITS_AT_WHITESPACE
        return read_table(
            text, file, settings.column, at_spaces=at_spaces and bool(settings.column)
        )
    if _STARTS_LIKE_JSON.match(text) and text.rstrip()[-1] in "]}":
        return read_json_list(text, file, None)
    return _read_lines(text, file, settings)


def _read_pieces(text: str, settings: Vocab) -> Listing | None:
    """Read SentencePiece's .vocab, or return None if this is not one.

    It quotes nothing, not even a carriage return in a piece.
    """
    is_asked_for = settings.split == "sentencepiece"
    if settings.column not in (None, 1, "1") or not (
        is_asked_for or f"\n{SPACE_MARK}" in f"\n{text}"
    ):
        return None
    entries, scores = [], {}
    for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
        if match := _PIECE_AND_SCORE.fullmatch(line):
            entries.append(ListedToken(match[1], number))
            scores[match[1]] = match[2]
        elif line.strip(string.whitespace):
            return None
    return Listing(entries, [], exact=is_asked_for, scores=scores)


def _read_lines(text: str, file: Path, settings: Vocab) -> Listing:
    # Not splitlines(): it also cuts at characters that can be tokens.
    lines = [
        ListedToken(line, number) for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1)
    ]
    space_can_occur = settings.split not in SPLITS_AT_WHITESPACE
    entries = [
        entry
        for entry in lines
        if entry.text.strip(string.whitespace) or (space_can_occur and len(entry.text) == 1)
    ]
    if entries and all("\t" in entry.text.strip() for entry in entries):
        raise VocabsmithError(
            f"{file} has tabs inside every line, as a table does. Set column to the heading or "
            "the number of the column that holds the tokens."
        )
    notes = [
        f"{file}: line {line} holds only {text!r}, which was taken as an entry."
        for text, line in entries
        if not text.strip(WHITESPACE)
    ]
    for column, layout in _BESIDE_A_NUMBER.items():
        tokens = [found[1] for entry in entries if (found := layout.fullmatch(entry.text))]
        # A list such as "Pitch 60", "Pitch 61" repeats its first column, and a table never does.
        if 2 * len(tokens) > len(entries) and len(set(tokens)) == len(tokens):
            raise VocabsmithError(
                f"{file} has a number beside most entries, as a fairseq dictionary has its counts. "
                f"Set column: {column}. If the numbers belong to the tokens, save the list as JSON."
            )
    if entries and (first := entries[0].text.strip()).casefold() in ("token", "tokens", "vocab"):
        raise VocabsmithError(
            f"{file} starts with {first!r}. If that is a heading, set column: {first}. If it is a "
            "token, save the list as JSON."
        )
    if entries and entries[-1].line > len(entries):
        gap = next(n for n, entry in enumerate(entries, 1) if entry.line != n)
        notes.append(
            f"{file}: empty lines take no id, so from line {gap} on, ids do not match lines."
        )
    return Listing(entries, notes)


def _refuse_bad_entries(entries: list[ListedToken], file: Path) -> None:
    if not 0 < len(entries) <= MAX_VOCABULARY_SIZE:
        raise VocabsmithError(
            f"{file} lists {len(entries):,} tokens; it must list from 1 to "
            f"{MAX_VOCABULARY_SIZE:,}. Check that it is the right file."
        )
    first_lines: dict[str, int] = {}
    for text, line in entries:
        if not text:
            raise VocabsmithError(f"{file}, line {line}: an entry is empty. Remove it.")
        if re.search("[\ud800-\udfff]", text):
            raise VocabsmithError(
                f"{file}, line {line}: {text!r} holds half of a surrogate pair, which is not "
                "text. Correct or remove the entry."
            )
        if file.suffix.lower() in _TABLES and _SPREADSHEET_ERROR.fullmatch(text):
            raise VocabsmithError(
                f"{file}, line {line}: {text} is a spreadsheet's error, in place of a token that "
                "it took for a formula. Put the token back. If it is meant, save the list as JSON."
            )
        if text in first_lines:
            first, second = sorted((first_lines[text], line))
            raise VocabsmithError(
                f"{file}: {text!r} is on line {first} and again on line {second}. "
                "A token can have only one id, so remove one of them."
            )
        first_lines[text] = line
