"""Published tokenizers, downloaded once and kept in the Hugging Face cache."""

from functools import cache
from pathlib import Path

from huggingface_hub import snapshot_download

from vocabsmith.tokenizer.loading import load_tokenizer

REPOSITORIES = {
    "gpt2": "openai-community/gpt2",
    "distilgpt2": "distilbert/distilgpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "modernbert": "answerdotai/ModernBERT-base",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "bert": "google-bert/bert-base-uncased",
    "mbert": "google-bert/bert-base-multilingual-cased",
    "t5": "google-t5/t5-small",
    "whisper": "openai/whisper-tiny",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}


@cache
def real_folder(name, *, weights=False):
    patterns = ["*.json", "*.txt", *(["model.safetensors"] if weights else [])]
    ignored = ["onnx/*", "openvino/*", "coreml/*", "runs/*"]
    return Path(
        snapshot_download(REPOSITORIES[name], allow_patterns=patterns, ignore_patterns=ignored)
    )


@cache
def real_tokenizer(name):
    return load_tokenizer(real_folder(name))
