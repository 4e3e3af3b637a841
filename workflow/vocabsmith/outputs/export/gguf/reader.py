"""Read the `tokenizer.*` fields of a GGUF file as a tokenizer.json."""

from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.export import byte_level, scored_pieces
from vocabsmith.outputs.export.gguf.formats import VOCABULARY_FILE
from vocabsmith.outputs.export.gguf.gguf_file import Gguf
from vocabsmith.outputs.export.gguf.vocabulary import (
    GGML,
    KNOWN_MODELS,
    MODEL,
    PRE,
    PRE_TOKENIZERS,
    ROLE_KEYS,
    TEMPLATE,
    TOKENS,
    TYPES,
    is_phi_3,
    with_defaults,
)
from vocabsmith.outputs.export.scored_pieces import Spacing, TokenType
from vocabsmith.tokenizer.components import template_processor
from vocabsmith.tokenizer.spelling import SPACE_MARK, placeholder


def read(files: dict[str, Path], label: str, own: Path, settings: Json) -> tuple[Json, Json]:
    fields = Gguf.read(files[VOCABULARY_FILE], label).fields
    vocabulary = Gguf({k: held for k, held in fields.items() if not k.startswith("split.")}, [])
    found = _converted(with_defaults(vocabulary.values), label)
    vocabulary.write(own / VOCABULARY_FILE)
    return found


def _converted(fields: Json, label: str) -> tuple[Json, Json]:
    """Return the content of tokenizer.json and of its config. Rows of no token are out of use."""
    model = fields.get(MODEL)
    if model not in KNOWN_MODELS or TOKENS not in fields:
        raise _unreadable(label, f"the vocabulary {model!r}" if model else "no vocabulary")
    names: list[str] = fields[TOKENS]
    types = list(fields.get(TYPES) or [TokenType.NORMAL] * len(names))
    ids = {
        role: fields[key]
        for role, key in ROLE_KEYS.items()
        if fields.get(key, -1) in range(len(names))
    }
    for role, token_id in ids.items():
        is_unknown = role == "unk_token" and model != "gpt2"
        if is_unknown or types[token_id] != TokenType.UNKNOWN:
            types[token_id] = TokenType.UNKNOWN if is_unknown else TokenType.CONTROL
    while types[-1] == TokenType.UNUSED:
        types.pop()
    tokens = [
        placeholder(i) if kind == TokenType.UNUSED else name
        for i, (name, kind) in enumerate(zip(names, types, strict=False))
    ]
    roles = {role.removesuffix("_token"): tokens[token_id] for role, token_id in ids.items()}
    ends = "_".join(r for r in ("bos", "eos") if fields.get(f"{GGML}add_{r}_token") and r in roles)
    if model == "gpt2":
        spec = _byte_level_spec(fields, tokens, types, label)
    elif model == "bert":
        spec, ends = _word_piece_spec(fields, tokens, types, roles["unk"]), "cls_sep"
        roles["cls"] = roles.pop("bos")
    else:
        spacing = Spacing(
            bytes(byte % 256 for byte in fields.get(f"{GGML}precompiled_charsmap", ())),
            fields.get(f"{GGML}add_space_prefix", False),
            model == "t5" and fields.get(f"{GGML}remove_extra_whitespaces", False),
        )
        scores = (fields.get(f"{GGML}scores") or [0.0] * len(tokens))[: len(tokens)]
        merges = _merges(fields) if model == "gemma4" else None
        spec = scored_pieces.piece_spec(
            tokens, scores, types, spacing, merges, is_bpe=model != "t5"
        )
    for token in spec["added_tokens"]:
        token |= _spaces_taken(token["content"], fields)
    config: Json = {f"{role}_token": token for role, token in roles.items()}
    named = {name: fields.get(f"{TEMPLATE}.{name}") for name in fields.get(f"{TEMPLATE}s", ())}
    templates = {name: t for name, t in ({"default": fields.get(TEMPLATE)} | named).items() if t}
    if templates:
        listed = [{"name": name, "template": text} for name, text in templates.items()]
        config["chat_template"] = listed if named else templates["default"]
    return spec | {"post_processor": template_processor(ends or "none", roles)}, config


def _byte_level_spec(fields: Json, tokens: list[str], types: list[int], label: str) -> Json:
    if (pre := fields.get(PRE, "default")) not in PRE_TOKENIZERS:
        raise _unreadable(label, f"the pre-tokenizer {pre!r}")
    patterns, finds_whole_words = PRE_TOKENIZERS[pre]
    model = {
        "type": "BPE",
        "ignore_merges": finds_whole_words,
        "vocab": {token: token_id for token_id, token in enumerate(tokens)},
        "merges": _merges(fields),
    }
    added = scored_pieces.added_tokens(tokens, types)
    normalizer = {"normalizer": {"type": "NFC"}} if fields.get(f"{GGML}normalizer.nfc") else {}
    return {
        "added_tokens": added,
        **normalizer,
        **byte_level.pipeline(patterns),
        "model": model,
    }


def _spaces_taken(token: str, fields: Json) -> Json:
    """Return an added token's flags. The file lacks them: llama.cpp goes by the model's name."""
    name, architecture = fields.get("general.name", "").lower(), fields.get("general.architecture")
    if architecture in ("nomic-bert-moe", "jina-bert-v3"):
        return {"lstrip": token == "<mask>"}
    if is_phi_3(name):
        return {"rstrip": token not in ("<unk>", "<s>", "<|endoftext|>")}
    return {"lstrip": token == "[MASK]" and "modern-bert" in name}


def _merges(fields: Json) -> list[list[str]]:
    return [merge.split(" ", 1) for merge in fields.get(f"{GGML}merges", ())]


def _word_piece_spec(fields: Json, tokens: list[str], types: list[int], unknown: str) -> Json:
    def respelt(token: str, kind: int) -> str:
        # The stock converter leaves [unused0] and the like as they are.
        if kind != TokenType.NORMAL or (token.startswith("[") and token.endswith("]")):
            return token
        return token[1:] if token.startswith(SPACE_MARK) else f"##{token}"

    vocab = {token: i for i, token in enumerate(map(respelt, tokens, types))}
    flags: Json = {"clean_text": True, "handle_chinese_chars": True}
    flags["lowercase"] = fields.get(f"{GGML}normalizer.lowercase", True)
    flags["strip_accents"] = fields.get(f"{GGML}normalizer.strip_accents")
    model = {"unk_token": unknown, "continuing_subword_prefix": "##", "vocab": vocab}
    return {
        "added_tokens": scored_pieces.added_tokens(tokens, types),
        "normalizer": {"type": "BertNormalizer", **flags},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {"type": "WordPiece", "max_input_chars_per_word": 100, **model},
    }


def _unreadable(label: str, what: str) -> VocabsmithError:
    return VocabsmithError(
        f"{label} has {what}, which vocabsmith cannot turn into a tokenizer.json. Use the model's "
        "Hugging Face folder as the base. This file can still be its export.gguf.source."
    )
