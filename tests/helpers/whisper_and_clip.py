"""Random Whisper and CLIP models, with tokenizers and configs laid out as the published ones."""

import json

import numpy as np
import transformers
from tokenizers import models, pre_tokenizers, trainers
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from helpers.families import prose
from helpers.tiny_models import edit_json

TEXTS = prose()[:4]
WIDTH = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
STAMPS = [f"<|{i / 50:.2f}|>" for i in range(51)]
CODES = [f"<|{code}|>" for code in list(LANGUAGES)[:8]]
CONTROLS = "translate transcribe startoflm startofprev nocaptions notimestamps"
SPECIALS = [
    *("<|endoftext|>", "<|startoftranscript|>", *CODES),
    *(f"<|{name}|>" for name in CONTROLS.split()),
]


def learnt(kind, suffix=""):
    """The vocabulary and merges that a class's own pipeline learns: bytes first, then merges."""
    backend = kind().backend_tokenizer
    backend.model = models.BPE()
    trainer = trainers.BpeTrainer(vocab_size=500, end_of_word_suffix=suffix, show_progress=False)
    backend.train_from_iterator(TEXTS, trainer)
    merges = [tuple(merge) for merge in json.loads(backend.to_str())["model"]["merges"]]
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = dict.fromkeys([*alphabet, *(c + suffix for c in alphabet), *map("".join, merges)])
    return list(tokens), merges


def numbered(tokens):
    return {token: i for i, token in enumerate(tokens)}


def tiny_whisper(folder):
    """It hears one second at a time."""
    import torch

    tokens, merges = learnt(transformers.WhisperTokenizer)
    tokenizer = transformers.WhisperTokenizer(
        numbered([*tokens, *SPECIALS]),
        merges,
        extra_special_tokens=SPECIALS,
        pad_token=SPECIALS[0],
    )
    tokenizer.add_tokens(STAMPS)
    tokenizer.set_prefix_tokens()
    ids = tokenizer.get_vocab()
    end = ids["<|endoftext|>"]
    shared = {
        **dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), end),
        "decoder_start_token_id": ids["<|startoftranscript|>"],
        "begin_suppress_tokens": [ids["Ġ"], end],
        "suppress_tokens": [1, 2, 7, 260, *range(end - 30, end), ids["<|startofprev|>"]],
    }
    sizes = {"d_model": 16, "max_source_positions": 50, "max_target_positions": 24}
    for part in ("encoder", "decoder"):
        sizes |= {f"{part}_layers": 1, f"{part}_attention_heads": 2, f"{part}_ffn_dim": 24}
    torch.manual_seed(0)
    config = transformers.WhisperConfig(vocab_size=len(ids), init_std=0.5, **sizes, **shared)
    transformers.WhisperForConditionalGeneration(config).save_pretrained(folder)
    extractor = transformers.WhisperFeatureExtractor(chunk_length=1)
    transformers.WhisperProcessor(extractor, tokenizer).save_pretrained(folder)
    generation = {
        **shared,
        "lang_to_id": {code: ids[code] for code in CODES},
        "task_to_id": {task: ids[f"<|{task}|>"] for task in ("transcribe", "translate")},
        "forced_decoder_ids": [[1, None], [2, ids["<|transcribe|>"]]],
        "no_timestamps_token_id": ids["<|notimestamps|>"],
        "prev_sot_token_id": ids["<|startofprev|>"],
        "alignment_heads": [[0, 1]],
        "max_initial_timestamp_index": 5,
        "is_multilingual": True,
        "max_length": 24,
    }
    (folder / "generation_config.json").write_text(json.dumps(generation))
    (folder / "normalizer.json").write_text(json.dumps({"authorisation": "authorization"}))
    return folder


def noise(seconds):
    return np.random.default_rng(0).normal(size=int(16000 * seconds)).astype(np.float32)


def tiny_clip(folder, architecture="CLIPModel", eos="old"):
    """`eos` says how its config names the end of a text: as "old", "real" or "overruled"."""
    import torch

    tokens, merges = learnt(transformers.CLIPTokenizer, "</w>")
    vocab = numbered([*tokens, "<|startoftext|>", "<|endoftext|>"])
    tokenizer = transformers.CLIPTokenizer(vocab, merges, model_max_length=77)
    old = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    real = {"bos_token_id": len(vocab) - 2, "eos_token_id": len(vocab) - 1}
    shape = {**WIDTH, "num_hidden_layers": 1, "projection_dim": 8}
    text = {**shape, "vocab_size": len(vocab)}
    config = transformers.CLIPTextConfig(**text, **(real if eos == "real" else old))
    saved = tokenizer
    if architecture == "CLIPModel":
        vision = {**shape, "image_size": 28, "patch_size": 14}
        config = transformers.CLIPConfig(
            text_config=config.to_dict(), vision_config=vision, projection_dim=8
        )
        images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 28}, crop_size=28)
        saved = transformers.CLIPProcessor(images, tokenizer)
    torch.manual_seed(0)
    getattr(transformers, architecture)(config).save_pretrained(folder)
    saved.save_pretrained(folder)
    if eos == "overruled":
        edit_json(folder / "config.json", text_config_dict=text | real)
    return folder
