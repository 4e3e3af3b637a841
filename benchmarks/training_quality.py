"""Held-out compression and CPU time of each algorithm, beside `tokenizers`' own trainer.

    python benchmarks/training_quality.py --train a.jsonl.gz --test b.jsonl.gz --size 8000

Both sides get the same text, pipeline, special tokens and size. Files can be in any
corpus format. vocabsmith's time includes counting the words.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

from tokenizers import Tokenizer, trainers

from texts import read_texts
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.words import word_table
from vocabsmith.steps.step import StepInputs
from vocabsmith.steps.train.blank import blank_tokenizer, training_front_end
from vocabsmith.steps.train.edit import train
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.encoder import Encoder

SETUPS = {
    "bpe": {"algorithm": "bpe", "split": "gpt2"},
    "bpe-fallback": {"algorithm": "bpe", "alphabet": "byte_fallback"},
    "wordpiece": {"algorithm": "wordpiece"},
    "unigram": {"algorithm": "unigram"},
    "unigram-characters": {"algorithm": "unigram", "alphabet": "characters"},
    "wordlevel": {"algorithm": "wordlevel"},
}


def reference_spec(settings, texts):
    """Its trainers add no byte tokens, so with byte fallback it gets those 256 for free."""
    blank = blank_tokenizer(settings, None)
    specials = [token.content for token in blank.added]
    shared = {"vocab_size": settings.size, "special_tokens": specials, "show_progress": False}
    alphabet = list(blank.byte_alphabet) if blank.is_byte_level else []
    trainer = {
        "BPE": lambda: trainers.BpeTrainer(initial_alphabet=alphabet, **shared),
        "WordPiece": lambda: trainers.WordPieceTrainer(**shared),
        "Unigram": lambda: trainers.UnigramTrainer(unk_token=blank.unknown, **shared),
        "WordLevel": lambda: trainers.WordLevelTrainer(**shared),
    }[blank.family]()
    tokenizer = Tokenizer.from_str(json.dumps(replace(blank, tokens=tuple(specials)).to_spec()))
    tokenizer.train_from_iterator(texts, trainer)
    return json.loads(tokenizer.to_str())


def score(spec, texts, unknown):
    encoder = Encoder.from_spec(spec)
    rows = encoder.encode(texts)
    unknown_id = encoder.encode([unknown])[0][0] if unknown else None
    return sum(map(len, rows)), sum(row.count(unknown_id) for row in rows)


def compare(name, size, train_texts, test_texts):
    # Its trainer also learns from special tokens in the text, so use names that no text has.
    settings = Train(size=size, special_tokens=["<|pad|>"], min_documents=1, **SETUPS[name])
    # Leaves numba's start-up out of the timing.
    train(settings, None, StepInputs(word_table({"warm": 1})))
    start = time.process_time()
    words = count_texts(train_texts, training_front_end(settings, None))
    ours = train(settings, None, StepInputs(words)).tokenizer
    middle = time.process_time()
    theirs = reference_spec(settings, train_texts)
    end = time.process_time()
    tokens, unknowns = score(ours.to_spec(), test_texts, ours.unknown)
    their_tokens, their_unknowns = score(theirs, test_texts, ours.unknown)
    same = [list(merge) for merge in ours.merges] == theirs["model"].get("merges")
    print(
        f"| {name} | {sum(len(text.encode()) for text in test_texts) / tokens:.3f} "
        f"| {tokens / their_tokens:.4f} | {unknowns:,} : {their_unknowns:,} "
        f"| {middle - start:.1f} : {end - middle:.1f} | {'identical' if same else ''} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--train", type=Path, nargs="+", required=True)
    parser.add_argument("--test", type=Path, nargs="+", required=True)
    parser.add_argument("--size", type=int, default=8000)
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=list(SETUPS))
    arguments = parser.parse_args()
    train_texts, test_texts = read_texts(*arguments.train), read_texts(*arguments.test)
    print("| Setup | Bytes per token | Tokens, ours / theirs | Unknowns | CPU seconds | Merges |")
    print("|---|---|---|---|---|---|")
    for name in arguments.setups:
        compare(name, arguments.size, train_texts, test_texts)


if __name__ == "__main__":
    main()
