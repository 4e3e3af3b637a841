"""What a model's configs need of its vocabulary. Light enough to run while planning."""

from typing import TYPE_CHECKING

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.model.architecture import (
    Pooling,
    is_whisper,
    remote_classes,
    text_sections,
)
from vocabsmith.model.id_fields import Declared, id_fields

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer

# Model types whose position embeddings depend on the padding id, by that id's default.
_POSITIONS_FROM_PADDING = {
    **dict.fromkeys(("lilt", "markuplm", "prophetnet"), 0),
    **dict.fromkeys(
        (
            *("altclip_text_model", "bridgetower_text_model", "camembert", "clap_text_model"),
            *("data2vec-text", "esm", "fsmt", "ibert", "kosmos_2_text_model", "layoutlmv3"),
            *("kosmos_2_5_text_model", "longformer", "luke", "m2m_100", "mpnet", "nllb-moe"),
            *("roberta", "roberta-prelayernorm", "trocr", "xglm", "xlm-roberta", "xmod"),
            "xlm-roberta-xl",
        ),
        1,
    ),
}
_READS_IDS_AS_NUMBERS = {
    "blt": "hashes its input ids",
    "canine": "hashes its input ids",
    "fsmt": "has separate source and target vocabularies",
    "seamless_m4t": "keeps tables of token ids for its speech output",
    "seamless_m4t_v2": "keeps tables of token ids for its speech output",
    "musicgen": "has one vocabulary for text and another for sound",
    "musicgen_melody": "has one vocabulary for text and another for sound",
}
# These have input rows past vocab_size, for tokens that they read but never write.
_EXTRA_INPUT_ROWS = {"mllama_text_model": 8}
_SIZE_KEYS = ("vocab_size", "decoder_vocab_size", "vocab_size_per_layer_input")
_ID_ARITHMETIC_KEYS = ("vocabulary_map", "ngram_vocab_size_base", "image_token_offset")
_TRANSCRIPT, _NO_TIMESTAMPS = "<|startoftranscript|>", "<|notimestamps|>"
_BYTES = 256
TIMESTAMPS_LAST = "Whisper takes every id after its special tokens for a timestamp"
NO_SPARE_ROWS = f"{TIMESTAMPS_LAST}, so it cannot have spare rows. Remove pad_to_multiple_of."


def fixed_tokens(model_config: Json, base: "Tokenizer") -> dict[str, int]:
    """Return the tokens whose id this model depends on, each with that id."""
    fixed = {}
    for _, section in text_sections(model_config):
        default = _POSITIONS_FROM_PADDING.get(section.get("model_type", ""))
        padding = section.get("pad_token_id", default)
        if default is not None and isinstance(padding, int) and 0 <= padding < len(base):
            fixed[base.tokens[padding]] = padding
    return fixed


def needed_tokens(configs: list[Json], base: "Tokenizer", declared: Declared) -> set[str]:
    """Return the tokens that the configs name, except those that they only suppress or bias."""
    return {
        base.tokens[token_id]
        for config in configs
        for field in id_fields(config, declared)
        if not field.optional
        for token_id in field.ids
        if token_id < len(base)
    }


def whisper_tokens(tokenizer: "Tokenizer") -> tuple[str, ...]:
    """Return the special tokens and timestamps that end Whisper's vocabulary; none for another.

    Whisper takes each id below the end of a text for text, finds a language by its distance from
    the start of a transcript, and takes each id after the special tokens for a timestamp.
    """
    start = tokenizer.ids.get(_TRANSCRIPT, 0)
    if _NO_TIMESTAMPS not in tokenizer.ids or start <= _BYTES:
        return ()
    return tokenizer.tokens[start - (tokenizer.tokens[start - 1] in tokenizer.special_tokens) :]


def last_tokens(tokenizer: "Tokenizer", pooling: Pooling | None) -> tuple[str, ...]:
    """Return the tokens that must end the vocabulary, in this order."""
    end = tokenizer.role_id("eos_token")
    is_last = pooling == "highest" and end is not None and end > _BYTES
    return whisper_tokens(tokenizer) or (tokenizer.tokens[end:] if is_last else ())


def refuse_spare_rows(model_config: Json, tokens: int, label: str) -> None:
    """Raise if this is a Whisper whose tokenizer lacks timestamps, as older ones do."""
    if is_whisper(model_config) and (rows := max(stated_rows(model_config), default=0)) > tokens:
        raise VocabsmithError(
            f"{label} has {rows:,} rows but {tokens:,} tokens. {TIMESTAMPS_LAST}, so its tokenizer "
            "has to list them all. In a copy of the base, use the tokenizer files of the Whisper "
            "that it was tuned from."
        )


def size_fields(model_config: Json) -> list[tuple[Json, str]]:
    """Return each place that states the number of rows, as (section, key)."""
    return [
        (section, key)
        for _, section in text_sections(model_config)
        for key in _SIZE_KEYS
        if isinstance(section.get(key), int)
    ]


def stated_rows(model_config: Json) -> list[int]:
    return [section[key] for section, key in size_fields(model_config)]


def extra_input_rows(model_config: Json) -> int:
    """Return how many rows the input table has beyond vocab_size."""
    types = (section.get("model_type", "") for _, section in text_sections(model_config))
    return max(_EXTRA_INPUT_ROWS.get(model_type, 0) for model_type in types)


def refuse_unsupported(model_config: Json, label: str) -> None:
    """Raise if this model's weights cannot follow a change of vocabulary."""
    if reason := _obstacle(model_config):
        raise VocabsmithError(
            f"The weights of {label} cannot be edited safely: {reason}. "
            "Remove weights: true to write the tokenizer alone, or use another base."
        )


def _obstacle(config: Json) -> str | None:
    if not config.get("model_type"):
        return "its config.json has no model_type, so transformers cannot load it"
    if classes := remote_classes(config):
        return f"it needs the repository's own code ({classes[0]}), which vocabsmith never runs"
    for _, section in text_sections(config):
        if habit := _READS_IDS_AS_NUMBERS.get(section.get("model_type", "")):
            return f"a {section['model_type']} model {habit}"
        if keys := [key for key in _ID_ARITHMETIC_KEYS if section.get(key)]:
            return f"it computes with token ids ({keys[0]} in config.json)"
        if section.get("additional_vocab_size"):
            return "it keeps its last tokens in a second table (additional_vocab_size)"
    if "thinker_config" in config:
        return "it is several models in one, which hand each other token ids"
    if len(sizes := sorted(set(stated_rows(config)))) > 1:
        return f"it has vocabularies of different sizes ({sizes[0]:,} and {sizes[-1]:,})"
    if config.get("share_encoder_decoder_embeddings") is False:
        return "it has separate source and target vocabularies"
    scheme = config.get("quantization_config") or {}
    if config.get("quantization") or any(
        scheme.get(key) for key in ("lm_head", "include_input_output_embeddings")
    ):
        return "its embeddings or its head are quantised, so rows cannot be moved one by one"
    return None
