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


def count_plainly(file, shards):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(file)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    counts = np.zeros(tokenizer.get_vocab_size(), np.int64)
    for texts in batches(shards):
        rows = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        ids = np.fromiter(chain.from_iterable(row.ids for row in rows), np.int64)
        counts += np.bincount(ids, minlength=len(counts))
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


def _write(file, encoded):
    """Writes peer.bin. `encoded` yields ids end to end, with where each text ends in them."""
    spec = json.loads(Path(file).read_text())
    token = json.loads(Path(file).with_name("tokenizer_config.json").read_text())["eos_token"]
    end = next(one["id"] for one in spec["added_tokens"] if one["content"] == token)
    kind = "<u2" if len(spec["model"]["vocab"]) <= 1 << 16 else "<u4"
    with Path("peer.bin").open("wb") as written:
        for ids, ends in encoded:
            np.insert(ids.astype(kind), ends, end).tofile(written)


def write_with_gigatoken(file, shards):
    import awkward
    import gigatoken

    tokenizer = gigatoken.Tokenizer(file)
    # It reads Arrow's buffers in place.
    tables = (pa.ipc.open_file(pa.memory_map(shard)).read_all() for shard in shards)
    texts = (awkward.from_arrow(table["text"].combine_chunks()) for table in tables)
    found = (
        tokenizer.encode_batch(awkward.drop_none(some), parallel=False).layout for some in texts
    )
    _write(file, ((rows.content.data, rows.offsets.data[1:]) for rows in found))


def write_with_snaptokens(file, shards):
    import snaptokens

    found = map(snaptokens.Tokenizer.from_file(file).encode_batch_flat, batches(shards))
    pairs = ((np.frombuffer(ids, "<u4"), np.frombuffer(ends, "<i8")[1:]) for ids, ends in found)
    _write(file, pairs)


def write_with_tokenizers(file, shards):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(file).compile()

    def encoded(texts):
        plain = {"add_special_tokens": False, "padding": None, "truncation": None}
        rows = [np.from_dlpack(row.ids_dlpack) for row in tokenizer.encode_batch(texts, **plain)]
        return np.concatenate(rows), np.cumsum(list(map(len, rows)))

    _write(file, map(encoded, batches(shards)))


def write_with_datatrove(file, shards):
    from datatrove.data import Document
    from datatrove.pipeline.tokens.tokenizer import DocumentTokenizer

    end = json.loads(Path(file).with_name("tokenizer_config.json").read_text())["eos_token"]
    writer = DocumentTokenizer("datatrove", file, eos_token=end, shuffle_documents=False)
    writer.run(Document(text, "") for text in chain.from_iterable(batches(shards)))
    next(Path("datatrove").glob("*.ds")).replace("peer.bin")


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
