"""Published tokenizers, downloaded once and kept in the Hugging Face cache.

Call these inside a test or a fixture, so that collecting tests needs no network.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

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
REVISIONS = {
    "gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    "smollm2": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "modernbert": "8949b909ec900327062f0ebf497f51aef5e6f0c8",
    "roberta": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "xlm-roberta": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "bert": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "mbert": "3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
    "t5": "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
    "whisper": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "minilm": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}


@cache
def real_folder(name, *, weights=False):
    needed = ["tokenizer.json", *(["model.safetensors"] if weights else [])]
    with suppress(LocalEntryNotFoundError):
        folder = snapshot_download(
            REPOSITORIES[name],
            revision=REVISIONS[name],
            allow_patterns=["*.json", "*.txt", *needed],
            ignore_patterns=["onnx/*", "openvino/*", "coreml/*", "runs/*"],
        )
        # Offline, the cache gives whatever part of the snapshot it has.
        if all(Path(folder, file).exists() for file in needed):
            return Path(folder)
    pytest.skip(f"{REPOSITORIES[name]} is not cached, and the Hub cannot be reached")


@cache
def real_tokenizer(name):
    return load_tokenizer(real_folder(name))
