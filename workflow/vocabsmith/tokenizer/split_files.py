"""Tokenizers saved before tokenizer.json existed: vocab.json with merges.txt, and vocab.txt."""

import re
from dataclasses import asdict
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.reading.decoding import read_text
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.roles import CONVENTIONAL_NAMES
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET


def spec_from_merges(vocab_file: Path, merges_file: Path, config: Json) -> Json:
    """A GPT-2 or RoBERTa style tokenizer."""
    vocab = read_json(vocab_file)
    is_byte_level = BYTE_LEVEL_ALPHABET[ord(" ")] in vocab
    if not is_byte_level or any(token.endswith("</w>") for token in vocab):
        raise VocabsmithError(
            f"{vocab_file} is not a GPT-2 style byte-level vocabulary, so the two files do not "
            "say how text is split. Save the tokenizer as tokenizer.json, and use that."
        )
    merges = [line for line in _lines(merges_file) if line and not line.startswith("#version")]
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": bool(config.get("add_prefix_space")),
        "trim_offsets": True,
        "use_regex": True,
    }
    post_processor: Json = byte_level
    if {"<s>", "</s>"} <= vocab.keys() and "GPT2" not in config.get("tokenizer_class", ""):
        ends = {"cls": ["<s>", vocab["<s>"]], "sep": ["</s>", vocab["</s>"]]}
        post_processor = {**byte_level, "type": "RobertaProcessing", **ends}
    return {
        "added_tokens": _conventional_specials(vocab),
        "pre_tokenizer": byte_level,
        "post_processor": post_processor,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }


def spec_from_wordpiece_list(vocab_file: Path, config: Json) -> Json:
    """A BERT style tokenizer. A token's line is its id, so no line may be blank or repeated."""
    vocab: dict[str, int] = {}
    for token_id, token in enumerate(_lines(vocab_file)):
        if not token or token in vocab:
            cause = f"repeats {token!r} from line {vocab[token] + 1}" if token else "is blank"
            raise VocabsmithError(
                f"{vocab_file}, line {token_id + 1} {cause}, which would leave id {token_id} "
                "without a token. Give that line a token of its own."
            )
        vocab[token] = token_id
    if missing := [name for name in ("[UNK]", "[CLS]", "[SEP]") if name not in vocab]:
        raise VocabsmithError(
            f"{vocab_file} has no {missing[0]}, so it is not a BERT vocabulary. "
            "For a hand-written list, use the vocab step instead of base."
        )
    is_cased = any(re.fullmatch(r"[A-Z][a-z]*", token) for token in vocab)
    return {
        "added_tokens": _conventional_specials(vocab),
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
            "strip_accents": config.get("strip_accents"),
            "lowercase": config.get("do_lower_case", not is_cased),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "sep": ["[SEP]", vocab["[SEP]"]],
            "cls": ["[CLS]", vocab["[CLS]"]],
        },
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": vocab,
        },
    }


def _lines(path: Path) -> list[str]:
    lines = re.split(r"\r\n|\r|\n", read_text(path).text.rstrip("\r\n"))
    return [line.rstrip(" \t") for line in lines]


def _conventional_specials(vocab: dict[str, int]) -> list[Json]:
    # One per role: RoBERTa ends texts with </s>, and its <|endoftext|> is an ordinary token.
    found = ([name for name in names if name in vocab] for names in CONVENTIONAL_NAMES.values())
    names = [candidates[0] for candidates in found if candidates]
    return [
        {"id": vocab[name], **asdict(AddedToken(name, lstrip=name == "<mask>"))}
        for name in sorted(names, key=vocab.__getitem__)
    ]
