"""A tokenizer as the `tokenizer.*` fields of a GGUF file."""

from collections.abc import Mapping
from typing import Any

from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.export import byte_level, scored_pieces
from vocabsmith.outputs.export.ranks import scores_of
from vocabsmith.outputs.export.scored_pieces import Spacing, TokenType
from vocabsmith.tokenizer.chat import chat_templates
from vocabsmith.tokenizer.components import (
    GPT2_PATTERN,
    GPT4_PATTERN,
    GPT4O_PATTERN,
    QWEN35_PATTERN,
    QWEN_PATTERN,
    TEKKEN_PATTERN,
    frame_tokens,
)
from vocabsmith.tokenizer.spelling import SPACE_MARK
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import Answers

GGML, TEMPLATE = "tokenizer.ggml.", "tokenizer.chat_template"
MODEL, PRE, TOKENS, TYPES = (GGML + key for key in ("model", "pre", "tokens", "token_type"))
ROLE_KEYS = {
    "bos_token": f"{GGML}bos_token_id",
    "eos_token": f"{GGML}eos_token_id",
    "unk_token": f"{GGML}unknown_token_id",
    "pad_token": f"{GGML}padding_token_id",
    "sep_token": f"{GGML}seperator_token_id",  # The format spells it so.
    "mask_token": f"{GGML}mask_token_id",
}
END_OF_TURN = f"{GGML}eot_token_id"
_DEEPSEEK_PATTERNS = (
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
    "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
    "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
)
# llama.cpp has its patterns built in. By their names, of which the first is the one written: the
# patterns, and whether a whole word is looked up before merging.
_PRE_TOKENIZERS = {
    "gpt-2 mpt olmo phi-2 roberta-bpe modern-bert exaone4": ((GPT2_PATTERN,), False),
    "smollm starcoder refact command-r exaone": ((byte_level.DIGIT, GPT2_PATTERN), False),
    "dbrx smaug-bpe": ((GPT4_PATTERN,), False),
    "llama-bpe llama3 llama-v3 lfm2": ((GPT4_PATTERN,), True),
    "qwen2 deepseek-r1-qwen stablelm2": ((QWEN_PATTERN,), False),
    "qwen35": ((QWEN35_PATTERN,), False),
    "gpt-4o llama4": ((GPT4O_PATTERN,), False),
    "tekken": ((TEKKEN_PATTERN,), True),
    "deepseek-v3": (_DEEPSEEK_PATTERNS, False),
}
PRE_TOKENIZERS = {name: how for names, how in _PRE_TOKENIZERS.items() for name in names.split()}
KNOWN_MODELS = ("gpt2", "gemma4", "llama", "t5", "bert")
# What llama.cpp assumes for each kind of vocabulary, unless a field says otherwise.
_DEFAULTS: dict[str, Json] = {
    "llama": {"add_space_prefix": True, "add_bos_token": True}
    | {"unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 2},
    "gemma4": {"add_bos_token": True},
    "t5": {"add_eos_token": True, "padding_token_id": 0, "eos_token_id": 1, "unknown_token_id": 2},
    "bert": {"padding_token_id": 0, "unknown_token_id": 100, "bos_token_id": 101}
    | {"seperator_token_id": 102, "mask_token_id": 103},
}


def model_for(tokenizer: Tokenizer) -> str | None:
    """Return llama.cpp's name for this kind of tokenizer, if it has the kind."""
    names = {"byte-level BPE": "gpt2", "byte-fallback BPE": "llama"}
    return (names | {"Unigram": "t5", "WordPiece": "bert"}).get(tokenizer.kind)


def pre_for(tokenizer: Tokenizer) -> str | None:
    """Return the name of llama.cpp's built-in pre-tokenizer that splits text alike, if any."""
    patterns, whole = (
        byte_level.split_patterns(tokenizer),
        bool(tokenizer.model.get("ignore_merges")),
    )
    names = [name for name, (known, _) in PRE_TOKENIZERS.items() if known == patterns]
    return min(names, key=lambda name: PRE_TOKENIZERS[name][1] != whole, default=None)


def spelling(tokenizer: Tokenizer, model: str) -> list[str]:
    """Spell the tokens as llama.cpp does. Its WordPiece marks a word's start, not what follows."""
    if model != "bert":
        return list(tokenizer.tokens)
    prefix, added = tokenizer.prefix, tokenizer.added_tokens

    def respelt(token: str) -> str:
        is_inside = token.startswith(prefix) and token != prefix
        return token.removeprefix(prefix) if is_inside else SPACE_MARK + token

    return [token if token in added else respelt(token) for token in tokenizer.tokens]


def list_fields(tokenizer: Tokenizer, model: str, rows: int) -> Json:
    """Return the tokens, types and scores or merges. llama.cpp wants one token for each row."""

    def fitted(values: list[Any], filler: Any) -> list[Any]:
        return [*values[:rows], *(filler(row) for row in range(len(values), rows))]

    types = list(map(int, scored_pieces.token_types(tokenizer)))
    fields = {
        TOKENS: fitted(spelling(tokenizer, model), lambda row: f"[PAD{row}]"),
        TYPES: fitted(types, lambda _: int(TokenType.UNUSED)),
    }
    if model in ("llama", "t5"):
        fields[f"{GGML}scores"] = fitted(scores_of(tokenizer), lambda _: -1e9)
    elif model != "bert":
        fields[f"{GGML}merges"] = [f"{left} {right}" for left, right in tokenizer.merges]
    return fields


def pipeline_fields(tokenizer: Tokenizer) -> Json:
    model = model_for(tokenizer)
    fields: Json = {MODEL: model, PRE: pre_for(tokenizer) if model == "gpt2" else "default"}
    if model in ("llama", "t5"):
        spacing = Spacing.of(tokenizer)
        fields[f"{GGML}add_space_prefix"] = spacing.adds_space
        fields[f"{GGML}remove_extra_whitespaces"] = spacing.collapses_spaces
        fields |= {f"{GGML}precompiled_charsmap": spacing.charsmap} if spacing.charsmap else {}
    return fields


def role_fields(tokenizer: Tokenizer) -> dict[str, int]:
    roles = {key: tokenizer.config.get(role) for role, key in ROLE_KEYS.items()}
    roles[ROLE_KEYS["unk_token"]] = tokenizer.unknown or tokenizer.config.get("unk_token")
    roles[END_OF_TURN] = Answers(tokenizer).closing
    roles |= {ROLE_KEYS[f"{role}_token"]: token for role, token in _framing(tokenizer).items()}
    return {key: tokenizer.ids[token] for key, token in roles.items() if token in tokenizer.ids}


def _framing(tokenizer: Tokenizer) -> dict[str, str]:
    """Return the template's tokens that llama.cpp can add, by role. It puts only bos before a text,
    and eos or BERT's separator after it. A role that the tokenizer lacks is free for that."""
    is_bert = tokenizer.family == "WordPiece"
    ends = zip(
        ("bos", "sep" if is_bert else "eos"), frame_tokens(tokenizer.post_processor), strict=True
    )
    return {
        role: tokens[0]
        for role, tokens in ends
        if len(tokens) == 1
        and (is_bert or tokenizer.config.get(f"{role}_token") in (None, *tokens))
    }


def frame_obstacle(tokenizer: Tokenizer) -> str | None:
    (before, after), known = frame_tokens(tokenizer.post_processor), _framing(tokenizer)
    if tokenizer.family == "WordPiece" and len(known) < 2:
        return "its WordPiece always puts one token before a text, and one after"
    if len(known) < len(before + after):
        written = " ".join([*before, "TEXT", *after])
        return f"it puts only bos before a text and eos after it, and the template is {written}"
    return None


def has_new_frame(base: Tokenizer, result: Tokenizer) -> bool:
    return any(
        describe(base) != describe(result)
        for describe in (_framing, lambda one: frame_tokens(one.post_processor))
    )


def frame_fields(tokenizer: Tokenizer) -> Json:
    known = _framing(tokenizer)
    flags = {f"{GGML}add_{role}_token": role in known for role in ("bos", "eos", "sep")}
    return flags | {ROLE_KEYS[f"{role}_token"]: tokenizer.ids[t] for role, t in known.items()}


def is_phi_3(name: str) -> bool:
    return "phi-3" in name.lower() or "phi3" in name.lower()


def template_fields(tokenizer: Tokenizer) -> Json:
    templates = chat_templates(tokenizer.config)
    named = sorted(templates.keys() - {"default"})
    fields: Json = {TEMPLATE + f".{n}" * (n in named): text for n, text in templates.items()}
    return fields | ({f"{TEMPLATE}s": named} if named else {})


def with_defaults(fields: Mapping[str, Any]) -> Json:
    """Add what llama.cpp assumes for the fields that a file leaves out."""
    defaults = dict(_DEFAULTS.get(fields.get(MODEL, ""), {}))
    if PRE_TOKENIZERS.get(fields.get(PRE, ""), ((), False))[1]:
        defaults["add_bos_token"] = True
    return {GGML + key: value for key, value in defaults.items()} | dict(fields)
