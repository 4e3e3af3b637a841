"""The part of tokenizer_config.json that the generic transformers class needs spelt out.

Named classes such as GPT2Tokenizer fill in roles and input names by themselves. Results are
saved for the generic class, which honours tokenizer.json but has no defaults.
"""

import re
from collections.abc import Collection, Container
from typing import Any

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.private import shareable

GENERIC_CLASS = "PreTrainedTokenizerFast"
CLASS_KEY = "tokenizer_class"
CLASS_SETTINGS = ("padding_side", "truncation_side", "model_input_names")
"""The settings whose default differs from class to class."""
EXTRA_SPECIALS = "additional_special_tokens"
CONVENTIONAL_NAMES = {
    "bos_token": ("<s>", "<bos>", "[BOS]", "<|begin_of_text|>", "<|startoftext|>"),
    "eos_token": ("</s>", "<eos>", "[EOS]", "<|end_of_text|>", "<|endoftext|>"),
    "unk_token": ("<unk>", "[UNK]"),
    "pad_token": ("<pad>", "[PAD]"),
    "mask_token": ("<mask>", "[MASK]"),
    "cls_token": ("<cls>", "[CLS]"),
    "sep_token": ("<sep>", "[SEP]"),
}
NOT_CARRIED = re.compile(
    # transformers works these ids out from the roles.
    r"\w+_token_(id|ids|index)|(bos|eos|unk|pad|mask|cls|sep)_(id|idx|index)"
    # These spell out the vocabulary, or name files and code that the result does not have.
    r"|added_tokens_decoder|extra_ids|vocab(_size)?|merges"
    r"|\w+_(file|path)|tokenizer_class|auto_map|backend|is_local|local_files_only|files_loaded"
    # These are written in another form.
    r"|(additional|extra|model_specific)_special_tokens|_\w+"
    # These would make transformers depart from tokenizer.json, or refuse to load it.
    r"|add_(bos|eos)_token|fix_mistral_regex|from_slow|post_processor|add_special_tokens"
)
_GENERIC_CLASSES = (GENERIC_CLASS, "PreTrainedTokenizer", "TokenizersBackend")
_END_OF_TEXT = dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<|endoftext|>")
_SENTENCE_PAIR = {"cls_token": "<s>", "sep_token": "</s>"}
_SEGMENTS = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
# By model type: its class, and what that class assumes beyond the conventional names. Asking
# transformers takes seconds, so only other classes are looked up there.
_NAMED_CLASSES: dict[str, tuple[str, Json]] = {
    "albert": ("Albert", {**_SEGMENTS, "bos_token": "[CLS]", "eos_token": "[SEP]"}),
    "bart": ("Bart", _SENTENCE_PAIR),
    "bert": ("Bert", _SEGMENTS),
    "camembert": ("Camembert", _SENTENCE_PAIR),
    "deberta": ("Deberta", {**_SEGMENTS, "bos_token": "[CLS]", "eos_token": "[SEP]"}),
    "deberta-v2": ("DebertaV2", {**_SEGMENTS, "bos_token": "[CLS]", "eos_token": "[SEP]"}),
    "distilbert": ("DistilBert", {}),
    "electra": ("Electra", _SEGMENTS),
    "gemma": ("Gemma", {"padding_side": "left"}),
    "gpt2": ("GPT2", _END_OF_TEXT),
    "gpt_neo": ("GPT2", _END_OF_TEXT),
    "gpt_neox": ("GPTNeoX", _END_OF_TEXT),
    "gptj": ("GPT2", _END_OF_TEXT),
    "llama": ("Llama", {"padding_side": "left"}),
    "longformer": ("Longformer", _SENTENCE_PAIR),
    "mobilebert": ("MobileBert", _SEGMENTS),
    "mpnet": ("MPNet", _SENTENCE_PAIR),
    "roberta": ("Roberta", _SENTENCE_PAIR),
    "t5": ("T5", {}),
    "xlm-roberta": ("XLMRoberta", _SENTENCE_PAIR),
}
PLAIN_CLASSES = {f"{name}Tokenizer": defaults for name, defaults in _NAMED_CLASSES.values()}


def named_class(saved_config: Json, model_type: str | None) -> str | None:
    """The class that AutoTokenizer picks for a saved tokenizer; None for the generic one."""
    if name := saved_config.get("tokenizer_class"):
        return None if name in _GENERIC_CLASSES else str(name).removesuffix("Fast")
    return f"{_NAMED_CLASSES[model_type][0]}Tokenizer" if model_type in _NAMED_CLASSES else None


def conventional_roles(tokens: Container[str]) -> dict[str, str]:
    """Give each role the first of its usual names that is among `tokens`.

    Only one is taken: RoBERTa ends texts with </s>, and its <|endoftext|> is ordinary.
    """
    found = {role: [n for n in names if n in tokens] for role, names in CONVENTIONAL_NAMES.items()}
    return {role: names[0] for role, names in found.items() if names}


def explicit_config(saved_config: Json, source_class: str | None, specials: list[str]) -> Json:
    """The settings to carry, with the defaults of a plain `source_class` written out."""
    config: Json = {"model_input_names": ["input_ids", "attention_mask"]}
    if saved_config.get("tokenizer_class") not in _GENERIC_CLASSES:
        config |= dict.fromkeys(CONVENTIONAL_NAMES) | conventional_roles(specials)
        for key, value in PLAIN_CLASSES.get(source_class or "", {}).items():
            if not key.endswith("_token") or value in specials:
                config[key] = value
        config[EXTRA_SPECIALS] = [name for name in specials if name.startswith("<extra_id_")]
    extras = saved_config.get("extra_special_tokens")
    named = extras if isinstance(extras, dict) else {}
    for key, value in shareable(saved_config | named).items():
        if not NOT_CARRIED.fullmatch(key):
            config[key] = _content(value) if key.endswith("_token") else value
    if source_class and source_class not in PLAIN_CLASSES:
        config[CLASS_KEY] = source_class
    if listed := saved_config.get(EXTRA_SPECIALS) or (isinstance(extras, list) and extras):
        config[EXTRA_SPECIALS] = [_content(token) for token in listed]
    # A role that is stated to be empty must stay so: some model types force a class on the files.
    return {
        key: value
        for key, value in config.items()
        if value not in (None, [], "") or (value is None and _is_unset_role(key, saved_config))
    }


def _is_unset_role(key: str, saved_config: Json) -> bool:
    return key.endswith("_token") and key in saved_config


def role_tokens(config: Json) -> dict[str, str]:
    """Each role, such as `eos_token`, with its token."""
    return {
        key: value
        for key, value in config.items()
        if key.endswith("_token") and isinstance(value, str)
    }


def without_tokens(config: Json, gone: Collection[str]) -> Json:
    """Remove `gone` from a config, or transformers would add those tokens back."""
    lost_roles = {role for role, token in role_tokens(config).items() if token in gone}
    remaining = config | dict.fromkeys(sorted(lost_roles))
    if EXTRA_SPECIALS in config:
        remaining[EXTRA_SPECIALS] = [name for name in config[EXTRA_SPECIALS] if name not in gone]
    return remaining


def _content(token: Any) -> Any:
    return token.get("content") if isinstance(token, dict) else token
