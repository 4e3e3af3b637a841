"""Tokenizers saved before tokenizer.json existed: vocab.json with merges.txt, and vocab.txt."""

import json
import re
import tempfile
import unicodedata
from dataclasses import asdict
from pathlib import Path

from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.reading.decoding import read_text
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import AddedToken, FrontEnd
from vocabsmith.tokenizer.named_classes import find_class, load_as
from vocabsmith.tokenizer.roles import (
    CLASS_KEY,
    conventional_roles,
    named_class,
)
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET, byte_level_bytes

_TRIED, _STRAY_SHARE = 10_000, 0.01


def spec_from_split_files(
    files: dict[str, Path], config: Json, model_config: Json, label: str
) -> Json:
    """Build a tokenizer.json from vocab.json and merges.txt, or from vocab.txt.

    These do not say how text is split. The class that the configs name does, or else it is taken to
    be GPT-2's or BERT's.
    """
    if "merges.txt" in files:
        vocab, lines = read_json(files["vocab.json"]), _lines(files["merges.txt"])
        merges = [line for line in lines if line and not line.startswith("#version")]
        texts = {"vocab.json": json.dumps(vocab), "merges.txt": "\n".join(["#version", *merges])}
    else:
        vocab = _numbered_lines(files["vocab.txt"])
        texts = {"vocab.txt": "\n".join(vocab)}
    if names_class(config, model_config):
        settings = {"tokenizer_config.json": config, "config.json": model_config}
        texts |= {name: json.dumps(content) for name, content in settings.items() if content}
        # It gets clean copies: its own readers keep a byte-order mark and a carriage return.
        spec = as_transformers_builds_it({n: f"{t}\n".encode() for n, t in texts.items()}, label)
        if "merges.txt" in files:
            _refuse_other_class(spec, merges, files["vocab.json"])
        return spec
    if "merges.txt" in files:
        return _like_gpt2(vocab, merges, files["vocab.json"], config)
    return _like_bert(vocab, files["vocab.txt"], config)


def _refuse_other_split(texts: list[str], front_end: FrontEnd, file: Path, like: str) -> None:
    """Raise if the front end would cut or change the tokens' texts, which shows that the
    vocabulary was made with another."""
    groups = WordSplitter(front_end).split_groups([[text] for text in texts])
    spelt = (lambda word: byte_level_bytes(word).decode()) if like == "GPT-2" else str
    found = (list(map(spelt, words)) for words, _ in groups)
    broken = [text for text, words in zip(texts, found, strict=True) if words != [text]]
    if len(broken) > _STRAY_SHARE * len(texts):
        raise VocabsmithError(
            f"{file} does not say how text is split, and it is not as in {like}, which could not "
            f"give a token such as {broken[0]!r}. Name the tokenizer's class as tokenizer_class in "
            "a tokenizer_config.json beside it, or use its tokenizer.json."
        )


def _refuse_other_class(spec: Json, merges: list[str], file: Path) -> None:
    """Raise if the class that the configs name could never make some of the merged tokens."""
    made = [merge.replace(" ", "") for merge in merges[:_TRIED]]
    lost = [] if spec["model"].get("end_of_word_suffix") else [t for t in made if t[-4:] == "</w>"]
    normalize = WordSplitter(FrontEnd(normalizer=spec.get("normalizer"))).normalize
    # Only capitals of ASCII mean the same in every alphabet.
    lost += [token for token in made if re.search("[A-Z]", token)] * ("a" in normalize("A"))
    if len(lost) > _STRAY_SHARE * len(made):
        raise VocabsmithError(
            f"{file} was not made for the class that its configs name, which could not give a "
            f"token such as {lost[0][:50]!r}. Correct tokenizer_class in the tokenizer_config.json "
            "beside it, or save the tokenizer as a tokenizer.json."
        )


def names_class(config: Json, model_config: Json) -> bool:
    if CLASS_KEY in config:
        return named_class(config, None) is not None
    return bool(model_config.get(CLASS_KEY) or model_config.get("model_type"))


def as_transformers_builds_it(files: dict[str, bytes], label: str) -> Json:
    """Load files with AutoTokenizer, and return the tokenizer.json that it makes of them."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        try:
            loaded = load_as("AutoTokenizer", Path(folder))
        except Exception as error:
            reason = f"transformers cannot load it ({one_line(error)[:200]})"
        else:
            name = type(loaded).__name__
            if not hasattr(loaded, "backend_tokenizer"):
                reason = f"its class, {name}, splits text in Python code that no such file can hold"
            elif find_class(name, None):
                return dict(json.loads(loaded.backend_tokenizer.to_str()))
            else:
                reason = "transformers has no class that says how it splits text"
    raise VocabsmithError(
        f"{label} has no tokenizer.json, and {reason}. Use a copy of it that has a tokenizer.json."
    )


def _like_gpt2(vocab: dict[str, int], merges: list[str], vocab_file: Path, config: Json) -> Json:
    """Build a tokenizer.json like GPT-2's, or like RoBERTa's if it has those special tokens."""
    is_byte_level = BYTE_LEVEL_ALPHABET[ord(" ")] in vocab
    made = [merge.replace(" ", "") for merge in merges]
    is_byte_level &= set("".join(made)) <= set(BYTE_LEVEL_ALPHABET)
    if not is_byte_level or any(token.endswith("</w>") for token in (*vocab, *made)):
        raise VocabsmithError(
            f"{vocab_file} is not a GPT-2 style byte-level vocabulary, so the two files do not "
            "say how text is split. Name the tokenizer's class as tokenizer_class in a "
            "tokenizer_config.json beside them, or use its tokenizer.json."
        )
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": bool(config.get("add_prefix_space")),
        "trim_offsets": True,
        "use_regex": True,
    }
    texts = (byte_level_bytes(token).decode(errors="replace") for token in made[:_TRIED])
    whole = [text for text in texts if "\ufffd" not in text]
    cuts = FrontEnd(pre_tokenizer=byte_level | {"add_prefix_space": False})
    _refuse_other_split(whole, cuts, vocab_file, "GPT-2")
    post_processor: Json = byte_level
    if {"<s>", "</s>"} <= vocab.keys():
        ends = {"cls": ["<s>", vocab["<s>"]], "sep": ["</s>", vocab["</s>"]]}
        post_processor = {**byte_level, "type": "RobertaProcessing", **ends}
    return {
        "added_tokens": _conventional_specials(vocab),
        "pre_tokenizer": byte_level,
        "post_processor": post_processor,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }


def _numbered_lines(vocab_file: Path) -> dict[str, int]:
    """Read vocab.txt. A token's line is its id, so no line may be blank or repeated."""
    vocab: dict[str, int] = {}
    for token_id, token in enumerate(_lines(vocab_file)):
        if not token or token in vocab:
            cause = f"repeats {token!r} from line {vocab[token] + 1}" if token else "is blank"
            raise VocabsmithError(
                f"{vocab_file}, line {token_id + 1} {cause}, which would leave id {token_id} "
                "without a token. Give that line a token of its own."
            )
        vocab[token] = token_id
    return vocab


def _like_bert(vocab: dict[str, int], vocab_file: Path, config: Json) -> Json:
    if missing := [name for name in ("[UNK]", "[CLS]", "[SEP]") if name not in vocab]:
        raise VocabsmithError(
            f"{vocab_file} has no {missing[0]}, so it is not a BERT vocabulary. "
            "For a hand-written list, use the vocab step instead of base."
        )
    is_cased = any(re.fullmatch(r"[A-Z][a-z]*", token) for token in vocab)
    words = [token for token in vocab if token.isalpha()]
    accented = sum(not unicodedata.is_normalized("NFD", word) for word in words)
    keeps_accents = not is_cased and accented > _STRAY_SHARE * len(words)
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
        "strip_accents": config.get("strip_accents", False if keeps_accents else None),
        "lowercase": config.get("do_lower_case", not is_cased),
    }
    cuts = FrontEnd((), normalizer, {"type": "BertPreTokenizer"})
    if "do_lower_case" not in config:
        _refuse_other_split(words[:: len(words) // _TRIED + 1], cuts, vocab_file, "BERT")
    return {
        "added_tokens": _conventional_specials(vocab),
        "normalizer": normalizer,
        "pre_tokenizer": cuts.pre_tokenizer,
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
    lines = re.split(r"\r\n|\r|\n", read_text(path).rstrip("\r\n"))
    return [line.rstrip(" \t") for line in lines]


def _conventional_specials(vocab: dict[str, int]) -> list[Json]:
    return [
        {"id": vocab[name], **asdict(AddedToken(name, lstrip=name == "<mask>"))}
        for name in sorted(conventional_roles(vocab).values(), key=vocab.__getitem__)
    ]
