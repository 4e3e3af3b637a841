"""A small tokenizer of every layout that people bring, made by `tokenizers`' own trainers."""

import json
from functools import cache

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from tokenizers.processors import TemplateProcessing

from helpers.tiny_models import as_tokenizer
from vocabsmith.corpus.builtin import builtin_documents, builtin_files
from vocabsmith.tokenizer.components import GPT4_PATTERN, QWEN_PATTERN
from vocabsmith.tokenizer.spelling import FALLBACK_ALPHABET

FAMILIES = (
    *("byte-level", "llama3", "qwen", "llama2", "metaspace", "fallback-split"),
    *("suffixed", "wordpiece", "unigram", "wordlevel"),
)
SPECIALS = ["<unk>", "<s>", "</s>", "<pad>"]
FOREIGN = ["мир и солнце, café naïve 你好世界 “quoted”"] * 30


@cache
def prose():
    """Real text that needs no download: 200 documents of about 2 kB."""
    batches = builtin_documents(builtin_files())
    texts = [text for batch in batches for text in batch.texts.to_pylist()]
    return texts[:: len(texts) // 200][:200]


@cache
def small_tokenizer(family):
    return trained(family, [*prose()[:60], *FOREIGN], 700)


def trained(family, texts, size):
    options = {"vocab_size": size, "special_tokens": SPECIALS, "show_progress": False}
    tokenizer, trainer = _untrained(family, options)
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    tokenizer.enable_padding(pad_id=3, pad_token="<pad>")
    spec = json.loads(tokenizer.to_str())
    if family in ("llama3", "qwen"):
        _add_every_merge(spec["model"])
    if family in ("llama2", "metaspace", "fallback-split"):
        _add_byte_fallback(spec, family)
    return as_tokenizer(Tokenizer.from_str(json.dumps(spec)))


def _untrained(family, options):
    if family in ("byte-level", "llama3", "qwen"):
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        if family != "byte-level":
            pattern = Regex(QWEN_PATTERN if family == "qwen" else GPT4_PATTERN)
            bytes_only = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
            split = pre_tokenizers.Split(pattern, "isolated")
            tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, bytes_only])
        tokenizer.normalizer = normalizers.NFC() if family == "qwen" else None
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        return tokenizer, trainers.BpeTrainer(initial_alphabet=alphabet, **options)
    if family == "suffixed":
        tokenizer = Tokenizer(models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        tokenizer.decoder = decoders.BPEDecoder()
        return tokenizer, trainers.BpeTrainer(end_of_word_suffix="</w>", **options)
    if family == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.decoder = decoders.WordPiece()
        return tokenizer, trainers.WordPieceTrainer(**options)
    if family == "wordlevel":
        tokenizer = Tokenizer(models.WordLevel(unk_token="<unk>"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        return tokenizer, trainers.WordLevelTrainer(**options)
    is_unigram = family == "unigram"
    tokenizer = Tokenizer(models.Unigram() if is_unigram else models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    if is_unigram:
        return tokenizer, trainers.UnigramTrainer(unk_token="<unk>", **options)
    return tokenizer, trainers.BpeTrainer(initial_alphabet=["▁"], **options)


def _add_every_merge(model):
    """As a conversion from tiktoken does; and one token that no merge makes."""
    vocab = model["vocab"]
    model["merges"] = [
        [token[:cut], token[cut:]]
        for token in sorted(vocab, key=vocab.get)
        for cut in range(1, len(token))
        if token[:cut] in vocab and token[cut:] in vocab and token not in SPECIALS
    ]
    model["ignore_merges"] = True
    vocab["Ġzqzqz"] = len(vocab)


def _add_byte_fallback(spec, family):
    model, replace = spec["model"], {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    model["vocab"] |= {token: len(model["vocab"]) + i for i, token in enumerate(FALLBACK_ALPHABET)}
    model |= {"byte_fallback": True, "fuse_unk": True}
    steps = [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        *({"type": name} for name in ("ByteFallback", "Fuse")),
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]
    spec["decoder"] = {"type": "Sequence", "decoders": steps}
    if family == "llama2":
        prepend = {"type": "Prepend", "prepend": "▁"}
        spec["normalizer"] = {"type": "Sequence", "normalizers": [prepend, replace]}
        spec["pre_tokenizer"] = None
    elif family == "metaspace":
        spec["pre_tokenizer"] |= {"prepend_scheme": "first", "split": False}
