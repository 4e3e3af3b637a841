import pytest

from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.sampling import DOCUMENT_CHARACTERS, sample_documents
from vocabsmith.corpus.shards import Shard, write_shard
from vocabsmith.pipeline.store import Results, digest

TEXTS = [f"document {number} " + "é" * (number % 50) for number in range(4000)]


def sharded(folder, texts, holdout, batch=300):
    batches = (Documents.of(texts[i : i + batch]) for i in range(0, len(texts), batch))
    with Results(folder).building(stored := folder / digest(0)) as draft:
        write_shard(batches, draft / "shard", holdout, None, ReadLog())
    return lambda part, share=(0, 1): list(Shard(stored / "shard").read(part, share))


def texts_of(batches):
    return [text for batch in batches for text in batch["text"].to_pylist()]


def test_the_text_alone_decides_what_is_held_out(tmp_path):
    first, second = (
        sharded(tmp_path / "a", TEXTS, 0.1),
        sharded(tmp_path / "b", TEXTS[::-1], 0.1, 7),
    )
    held_out = texts_of(first("held_out"))
    assert held_out == texts_of(second("held_out"))[::-1]
    assert len(held_out) == pytest.approx(400, rel=0.15)
    assert sorted(held_out + texts_of(first("train"))) == sorted(TEXTS)


@pytest.mark.parametrize("shares", [1, 2, 7, 100])
def test_shares_hold_each_document_once(tmp_path, shares, monkeypatch):
    monkeypatch.setattr("vocabsmith.corpus.shards._FILE_BYTES", 30_000)
    read = sharded(tmp_path / "a", TEXTS, 0)
    parts = [texts_of(read("train", (share, shares))) for share in range(shares)]
    assert [text for part in parts for text in part] == TEXTS
    assert max(map(len, parts)) < 1.6 * len(TEXTS) / shares


def test_a_sample_is_bounded_and_ignores_order_and_repeats(tmp_path):
    first = sample_documents(sharded(tmp_path / "a", TEXTS, 0)("train"), 5000)
    second = sample_documents(sharded(tmp_path / "b", TEXTS[::-1] * 2, 0, 11)("train"), 5000)
    assert first == second
    assert 4800 < sum(len(text.encode()) for text in first.texts) <= 5000


def test_a_long_document_is_clipped(tmp_path):
    sample = sample_documents(sharded(tmp_path / "a", ["é" * 50_000], 0)("train"), 10)
    assert (sample.texts, sample.clipped) == (["é" * DOCUMENT_CHARACTERS], 1)
