"""The same work done with other libraries: peers.py WORK TOKENIZER.json SHARD..."""

import json
import sys
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa


def batches(shards):
    for shard in shards:
        for batch in pa.ipc.open_file(shard).read_all().to_batches(1000):
            yield batch["text"].to_pylist()


def encode_plainly(file, shards):
    """Counts the ids, and writes them to plain.bin with an end-of-text token after each text."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(file)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    roles = json.loads(Path(file).with_name("tokenizer_config.json").read_text())
    end = tokenizer.token_to_id(roles["eos_token"])
    chat_end = roles["eos_token"] + "\n"
    counts = np.zeros(tokenizer.get_vocab_size(), np.int64)
    with Path("plain.bin").open("wb") as written:
        for texts in batches(shards):
            rows = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            ids = np.fromiter(chain.from_iterable([*row.ids, end] for row in rows), np.int64)
            counts += np.bincount(ids, minlength=len(counts))
            counts[end] -= len(rows)
            if all(text.endswith(chat_end) for text in texts):
                # Such a chat ends at its own end-of-text token.
                ends = np.cumsum([len(row) + 1 for row in rows])
                ids = np.delete(ids, np.concatenate([ends - 1, ends - 2]))
            ids.astype("<u2" if len(counts) <= 1 << 16 else "<u4").tofile(written)
    return counts.tolist()


def count_with_tokenizers_1(file, shards):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(file).compile()
    counts = np.zeros(tokenizer.get_vocab_size(), np.int64)
    for texts in batches(shards):
        rows = tokenizer.encode_batch(
            texts, add_special_tokens=False, padding=None, truncation=None
        )
        ids = np.concatenate([np.from_dlpack(row.ids_dlpack) for row in rows])
        counts += np.bincount(ids, minlength=len(counts))
    return counts.tolist()


def count_with_gigatoken(file, shards):
    import awkward
    import gigatoken

    tokenizer = gigatoken.Tokenizer(file)
    counts = np.zeros(tokenizer.vocab_size, np.int64)
    for texts in batches(shards):
        ids = awkward.flatten(tokenizer.encode_batch(texts, parallel=False)).to_numpy()
        counts += np.bincount(ids, minlength=len(counts))
    return counts.tolist()


def train_with_tokenizers(file, shards):
    """The same pipeline, special tokens and size as the tokenizer in `file`."""
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    ours, tokenizer = Tokenizer.from_file(file), Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = ours.pre_tokenizer
    trainer = trainers.BpeTrainer(
        vocab_size=ours.get_vocab_size(),
        special_tokens=[token.content for token in ours.get_added_tokens_decoder().values()],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(batches(shards), trainer)
    return json.loads(tokenizer.to_str())["model"]["merges"]


def train_with_gigatoken(file, shards):
    import gigatoken

    spec, separator = json.loads(Path(file).read_text()), "<|separator|>"
    text = separator.join(chain.from_iterable(batches(shards))).encode()
    size = len(spec["model"]["vocab"]) - len(spec["added_tokens"]) + 1
    return len(gigatoken.train_bpe(text, size, [separator], separator=separator.encode())[1])


if __name__ == "__main__":
    work, file, *shards = sys.argv[1:]
    Path("peer.json").write_text(json.dumps(globals()[work](file, shards)))
