"""Made-up text, and short ways to train on it."""

import random
from functools import cache

from helpers.editing import applied
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.encoder import Encoder

SETUPS = {
    "bpe": {},
    "bpe-fallback": {"alphabet": "byte_fallback"},
    "bpe-characters": {"alphabet": "characters"},
    "wordpiece": {"algorithm": "wordpiece"},
    "unigram": {"algorithm": "unigram"},
    "unigram-bytes": {"algorithm": "unigram", "alphabet": "bytes"},
    "unigram-characters": {"algorithm": "unigram", "alphabet": "characters"},
    "wordlevel": {"algorithm": "wordlevel"},
}


@cache
def made_up_text(seed, documents=200):
    """A language of stems and endings with Zipf's frequencies. Every seed speaks the same one."""
    language = random.Random(0)
    syllables = [c + v for c in ["", *"ptkmnslrv", "tt", "ж"] for v in "aeiouäé"] + ["語"]
    stems = ["".join(language.choices(syllables, k=language.randint(1, 3))) for _ in range(1500)]
    endings = ["", "n", "ssa", "lle", "ksi", "mme", ",", ".", "'s", " 42", "\n"]
    weights = [1 / rank for rank in range(1, len(stems) + 1)]
    draw = random.Random(seed)
    return tuple(
        " ".join(stem + draw.choice(endings) for stem in draw.choices(stems, weights, k=50))
        for _ in range(documents)
    )


def trained(texts, base=None, **given):
    return applied(Train(**given), base, texts)


def round_trips(tokenizer, texts):
    encoder = Encoder.of(tokenizer)
    return encoder.decode(encoder.encode(texts), specials=False) == list(texts)


def token_count(tokenizer, texts):
    return sum(map(len, Encoder.of(tokenizer).encode(texts)))
