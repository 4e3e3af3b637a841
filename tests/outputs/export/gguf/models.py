"""A Llama model as a GGUF file, with the fields that llama.cpp's converter gives it.

conda-forge's llama.cpp has no converter. This one shares no code with the product.
"""

import json
from dataclasses import replace

import gguf
import numpy as np
from safetensors import safe_open

from helpers.chats import chat_tokenizer
from helpers.tiny_models import random_model, save_model

Kind = gguf.GGMLQuantizationType


def save_llama(folder, family="byte-level", *, width=32, spare_rows=0, **settings):
    tokenizer = chat_tokenizer(family)
    roles = {"bos_token": "<s>", "pad_token": "<pad>", "unk_token": "<unk>"}
    shape = {"hidden_size": width, "head_dim": width // 2, "intermediate_size": width}
    ids = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 3}
    model = random_model(
        "LlamaForCausalLM", len(tokenizer) + spare_rows, **shape, **ids, **settings
    )
    return save_model(model, replace(tokenizer, config=tokenizer.config | roles), folder)


def convert(folder, target, kind="Q8_0", pre="gpt-2", extra=None):
    """`extra` has more tensors, by name."""
    config = json.loads((folder / "config.json").read_text())
    writer, layers = gguf.GGUFWriter(target, "llama"), config["num_hidden_layers"]
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    _add_vocabulary(writer, folder, config["vocab_size"], pre)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    with safe_open(folder / "model.safetensors", "pt") as weights:
        for name in weights.offset_keys():
            values = weights.get_tensor(name).float().numpy()
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring values, and transformers the two halves of a head.
                halves = values.reshape(count, 2, -1, values.shape[1])
                values = np.stack([halves[:, 0], halves[:, 1]], axis=2).reshape(values.shape)
            stored = Kind[kind] if values.ndim == 2 else Kind.F32
            name = names.get_name(name, try_suffixes=[".weight"])
            writer.add_tensor(name, gguf.quantize(values, stored), raw_dtype=stored)
    for name, values in (extra or {}).items():
        writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def _add_vocabulary(writer, folder, rows, pre):
    spec = json.loads((folder / "tokenizer.json").read_text())
    added = {token["content"]: token["id"] for token in spec["added_tokens"]}
    names = {i: token for token, i in (spec["model"]["vocab"] | added).items()}
    has_bytes = spec["model"].get("byte_fallback")

    def type_of(token):
        if token is None:
            return gguf.TokenType.UNUSED
        if token in added:
            return gguf.TokenType.CONTROL
        return gguf.TokenType.BYTE if token.startswith("<0x") else gguf.TokenType.NORMAL

    writer.add_tokenizer_model("llama" if has_bytes else "gpt2")
    writer.add_tokenizer_pre("default" if has_bytes else pre)
    writer.add_token_list([names.get(i, f"[PAD{i}]") for i in range(rows)])
    writer.add_token_types([type_of(names.get(i)) for i in range(rows)])
    if has_bytes:
        writer.add_token_scores([-float(i) for i in range(rows)])
    gguf.SpecialVocab(folder, load_merges=not has_bytes).add_to_gguf(writer, quiet=True)


def fields_of(file):
    return {name: field.contents() for name, field in gguf.GGUFReader(file).fields.items()}


def tensors_of(file):
    """By name: the type, and the values."""
    return {
        tensor.name: (tensor.tensor_type.name, gguf.dequantize(tensor.data, tensor.tensor_type))
        for tensor in gguf.GGUFReader(file).tensors
    }
