"""Vocabularies small enough to check by hand, and random models over them."""

import json

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from vocabsmith.tokenizer.files import SavedTokenizer, save_tokenizer
from vocabsmith.tokenizer.loading import tokenizer_of

SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "intermediate_size": 24,
    "max_position_embeddings": 160,
    "d_ff": 24,
    "d_kv": 8,
    "ffn_dim": 24,
    "word_embed_proj_dim": 16,
    "rotary_dim": 4,
    "decoder_layers": 1,
    "num_decoder_layers": 1,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 24,
    "hidden_dim": 24,
    "embedding_size": 16,
    "initializer_range": 0.3,
}


def as_tokenizer(tokenizer, **config):
    return tokenizer_of(SavedTokenizer("tiny", json.loads(tokenizer.to_str()), config, {}))


def word_tokenizer(words, specials=()):
    """One token per word, in this order. The first is the unknown token."""
    tokens = words.split()
    model = models.WordLevel({token: i for i, token in enumerate(tokens)}, unk_token=tokens[0])
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(
        [token for token in tokens if token[0] == "<" or token in specials]
    )
    return as_tokenizer(tokenizer)


def byte_tokenizer(texts=(), merges=0, *, template=False):
    """Byte-level BPE that begins `<s> <pad> </s>`; with `template`, those frame each text."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=259 + merges,
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    if template:
        tokenizer.post_processor = processors.TemplateProcessing(
            single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
        )
    return as_tokenizer(tokenizer)


def random_model(architecture, rows, **settings):
    """A two-layer model of a transformers class, such as "LlamaForCausalLM"."""
    import torch
    import transformers

    model_class = getattr(transformers, architecture)
    defaults = model_class.config_class()
    small = {key: value for key, value in SMALL.items() if hasattr(defaults, key)}
    ids = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    model = model_class(
        model_class.config_class(**{**small, **ids, "vocab_size": rows, **settings})
    )
    with torch.no_grad():
        # Biases start at zero, which would hide one that stayed behind.
        for name, tensor in model.state_dict().items():
            if name.endswith("bias") and tensor.is_floating_point():
                tensor.normal_(std=0.1)
    return model.eval()


def save_model(model, tokenizer, folder, **options):
    model.save_pretrained(folder, **options)
    save_tokenizer(tokenizer, folder)
    return folder


def edit_json(path, **changes):
    """Set keys in a JSON file; `...` removes one."""
    content = {**(json.loads(path.read_text()) if path.exists() else {}), **changes}
    path.write_text(json.dumps({key: value for key, value in content.items() if value is not ...}))
