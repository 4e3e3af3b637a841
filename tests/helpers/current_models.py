"""Tiny checkpoints of transformers' own architectures, with their configs' real structure."""

import re
from dataclasses import replace

import vocabsmith
from helpers.families import prose, small_tokenizer
from helpers.tiny_models import SMALL, byte_tokenizer, save_model
from vocabsmith.tokenizer.front_end import AddedToken

TEXTS = prose()[:3]
SIZES = SMALL | {
    **dict.fromkeys(("d_model", "n_embd", "dim", "embed_dim", "out_hidden_size"), 16),
    **dict.fromkeys(("projection_dim", "vision_output_dim", "hidden_size_per_layer_input"), 16),
    **dict.fromkeys(("n_layer", "num_layers", "n_layers", "depth", "encoder_layers"), 2),
    **dict.fromkeys(("n_head", "num_heads", "n_heads", "encoder_attention_heads"), 2),
    **dict.fromkeys(("num_experts", "num_local_experts", "n_routed_experts"), 4),
    **dict.fromkeys(("moe_intermediate_size", "shared_expert_intermediate_size"), 8),
    **dict.fromkeys(("intermediate_size_mlp", "projector_input_dim", "projector_output_dim"), 16),
    **dict.fromkeys(("kv_lora_rank", "q_lora_rank", "v_head_dim", "global_head_dim"), 8),
    **dict.fromkeys(("qk_rope_head_dim", "qk_nope_head_dim"), 4),
    **dict.fromkeys(("n_group", "topk_group", "num_global_layers", "num_blocks"), 1),
    "num_experts_per_tok": 2,
    "image_size": 28,
    "patch_size": 14,
    "mm_tokens_per_image": 1,
}
# These follow from the sizes, so the class has to work them out again.
DERIVED = re.compile(r"\w*layer_types|\w+_layers|qk_head_dim|per_layer_config")
ID_FIELD = re.compile(r"\w+_token_(id|index)")
ROLES = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}


def with_specials(tokenizer, names, **config):
    added = (*tokenizer.added, *map(AddedToken, names))
    tokens = (*tokenizer.tokens, *names)
    return replace(tokenizer, tokens=tokens, added=added, config=tokenizer.config | config)


# Beside a Qwen model, transformers imposes Qwen's way of splitting text.
QWEN = small_tokenizer("qwen")
BASE = replace(
    with_specials(byte_tokenizer(TEXTS, 60, template=True), [f"<{n}>" for n in range(10)]),
    normalizer=QWEN.normalizer,
    pre_tokenizer=QWEN.pre_tokenizer,
)


def tiny_config(config_class, rows, changes):
    """The class's defaults, shrunk. Each id field names a special token. `changes` reach the keys
    of that name at any depth."""
    spare = iter(range(len(BASE) - 1, 0, -1))

    def shrunk(section, is_text):
        small = {}
        for key, value in section.items():
            if key in changes:
                small[key] = changes[key]
            elif isinstance(value, dict) and "model_type" in value:
                small[key] = shrunk(value, key in ("text_config", "encoder", "decoder"))
            elif key in SIZES and type(value) in (int, float):
                small[key] = SIZES[key]
            elif re.fullmatch(r"(decoder_)?vocab_size\w*", key) and is_text:
                small[key] = rows
            elif ID_FIELD.fullmatch(key) and value is not None:
                small[key] = ROLES[key] if key in ROLES else next(spare)
            elif key == "rope_parameters" and "qwen2" in section["model_type"] and is_text:
                small[key] = {**value, "mrope_section": [2, 1, 1]}
            elif not (DERIVED.fullmatch(key) and isinstance(value, list | dict | None)):
                small[key] = value
        return small

    return config_class.from_dict(shrunk(config_class().to_dict(), True))


def checkpoint(architecture, folder, tokenizer=BASE, **changes):
    import torch
    import transformers

    model_class = getattr(transformers, architecture)
    torch.manual_seed(0)
    model = model_class(tiny_config(model_class.config_class, len(BASE), changes))
    return save_model(model, tokenizer, folder)


def edit(source, target):
    """Every kind of edit at once. Returns the checks by name, or the message of a refusal."""
    try:
        draft = vocabsmith.load(source).subset(TEXTS, size=len(BASE) - 25)
        draft = draft.extend(prose()[5:8], add=8).reorder(TEXTS)
        return {check.name: check.passed for check in draft.save(target, weights=True)}
    except vocabsmith.VocabsmithError as error:
        return str(error)
