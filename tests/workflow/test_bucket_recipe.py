"""docs/recipes/bucket.md in a real run, against a real server, and again from its lock."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from helpers.bucket import KEY, SECRET, s3_server
from helpers.families import prose
from helpers.manual import blocks, example
from helpers.runs import CHECKOUT, Project


@pytest.mark.slow
def test_a_bucket_becomes_shards_that_train_and_that_a_stranger_remakes(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    config, texts = example("bucket"), prose()
    config["tokenizers"]["web"]["steps"][0]["train"]["size"] = 600
    config["tokenizers"]["web"]["tokenize"] |= {"tokens": 24_000, "shard_tokens": 6000}
    rows = [
        {"text": text[:1000], "language": ("en", "pt")[n % 2], "score": n % 7}
        for n, text in enumerate(texts)
    ]
    with s3_server(tmp_path / "served") as environment:
        (folder := tmp_path / "served/texts/web").mkdir(parents=True)
        for name, some in (("a", rows[:100]), ("b", rows[80:])):
            pq.write_table(pa.Table.from_pylist(some), folder / f"{name}.parquet")
        ours, theirs, late = (Project(tmp_path / n, os.environ | environment) for n in "abc")
        assert "`dedup` removed" in ours.run(config)
        lock = yaml.safe_load((ours.results / "web/lock.yaml").read_text())
        theirs.run(lock, cores=1)
        pq.write_table(pa.Table.from_pylist(rows[:99]), folder / "a.parquet")
        assert "s3://texts/web/a.parquet has the SHA-256" in late.run(lock, succeeds=False)
    first, second = (one.json("web", "manifest.json")["files"] for one in (ours, theirs))
    assert {name for name in first if first[name] != second[name]} <= {"report.html", "report.json"}
    for file in (file for one in (ours, late) for file in one.folder.rglob("*") if file.is_file()):
        assert not any(secret.encode() in file.read_bytes() for secret in (KEY, SECRET)), file

    monkeypatch.chdir(ours.folder)
    exec(*blocks(CHECKOUT / "docs/recipes/bucket.md", "python"), names := {})
    assert len(names["losses"]) > 15 and names["losses"][-1] < names["losses"][0] - 0.3
