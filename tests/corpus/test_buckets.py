"""Files in a bucket, on a real server."""

import json
import os
import sys
from pathlib import Path

import pytest

from helpers.bucket import KEY, SECRET, s3_server
from helpers.corpus_files import as_jsonl
from helpers.jobs import built, jobs_of, planned
from vocabsmith.corpus import buckets
from vocabsmith.corpus.downloads import unsigned
from vocabsmith.errors import VocabsmithError


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with s3_server(tmp_path / "served") as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        pytest.importorskip("s3fs").S3FileSystem.clear_instance_cache()
        (folder := tmp_path / "served/texts").mkdir()

        def put(name, *texts):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(as_jsonl({"text": text} for text in texts))
            return folder / name

        yield put


def downloads(*files):
    plan = planned({"c": {"files": files}}, t={"corpus": "c", "steps": [{"train": {"size": 270}}]})
    return plan, jobs_of(plan, "download_file")


def listed(url):
    return [path.removeprefix("texts/") for path, *_ in buckets.list_objects(url).objects]


def test_a_name_a_glob_and_a_folder_find_what_they_would_on_disk(bucket):
    for name in ("b/2.jsonl", "b/1.jsonl", "a.jsonl", "b/README.md", "b/.1.jsonl", "b/x[1].csv"):
        bucket(name, "text")
    bucket("b/_SUCCESS")
    assert listed("s3://texts/**/*.jsonl") == ["a.jsonl", "b/1.jsonl", "b/2.jsonl"]
    assert listed("s3://texts/b/?.jsonl") == ["b/1.jsonl", "b/2.jsonl"]
    assert (
        listed("s3://texts/b/")
        == listed("s3://texts/b/*")
        == ["b/1.jsonl", "b/2.jsonl", "b/x[1].csv"]
    )
    assert listed("s3://texts/b/x[1].csv") == ["b/x[1].csv"]


def test_a_glob_reaches_into_folders_but_a_saved_dataset_needs_its_split(bucket):
    for name in ("a.jsonl", "train/1.arrow"):
        bucket(name, "text")
    assert listed("s3://texts/*") == listed("s3://texts/**") == ["a.jsonl", "train/1.arrow"]
    for name in ("train/state.json", "train/dataset_info.json"):
        bucket(name, "text")
    with pytest.raises(VocabsmithError, match="Name the files of one split"):
        listed("s3://texts")


def test_a_listing_of_several_pages_is_read_whole(bucket):
    names = [bucket(f"{number:04}.jsonl", "a").name for number in range(1100)]
    assert listed("s3://texts/*.jsonl") == names


def test_only_an_object_with_other_content_is_fetched_again(bucket):
    first, _ = bucket("a.jsonl", "one"), bucket("b.jsonl", "two")
    before = [job.key for job in downloads("s3://texts/*")[1]]
    os.utime(first, (1, 1))
    bucket("b.jsonl", "owt")
    plan, jobs = downloads("s3://texts/*.jsonl")
    assert [job.key == key for job, key in zip(jobs, before, strict=True)] == [True, False]
    assert "owt" in (built(plan, jobs[1]) / "folder/b.jsonl").read_text()


def test_a_broken_download_goes_on_where_it_stopped(bucket, monkeypatch):
    from s3fs import S3FileSystem

    whole, starts, real = bucket("a.jsonl", *"abcdefgh").read_bytes(), [], S3FileSystem._cat_file

    async def breaking(self, path, start, end):
        starts.append(start)
        if len(starts) == 3:
            raise ConnectionResetError(SECRET)
        return await real(self, path, start=start, end=end)

    monkeypatch.setattr(S3FileSystem, "_cat_file", breaking)
    monkeypatch.setattr(buckets, "_BLOCK_BYTES", 30)
    plan, (job,) = downloads("s3://texts/a.jsonl")
    with pytest.raises(VocabsmithError, match="a download resumes") as failure:
        built(plan, job)
    assert SECRET not in str(failure.value)
    assert (built(plan, job) / "folder/a.jsonl").read_bytes() == whole
    assert starts == [0, 30, 60, 60, 90]


def test_an_object_that_changes_during_the_run_is_not_cached(bucket):
    bucket("a.jsonl", "one")
    plan, (job,) = downloads("s3://texts/a.jsonl")
    bucket("a.jsonl", "two")
    with pytest.raises(VocabsmithError, match="changed after the run began"):
        built(plan, job)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("s3://texts/*.parquet", "matches no file"),
        ("s3://texts/none/", "matches no file"),
        ("s3://other/*.jsonl", "does not exist"),
        ("s4://texts/a.jsonl", "cannot read s4://"),
    ],
)
def test_a_url_that_leads_nowhere_is_refused_while_planning(bucket, url, message):
    bucket("a.jsonl", "one")
    with pytest.raises(VocabsmithError, match=message):
        downloads(url)


def test_wrong_credentials_are_named_as_the_cause_and_not_shown(bucket, monkeypatch):
    bucket("a.jsonl", "one")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(VocabsmithError, match="Check the credentials") as failure:
        downloads("s3://texts/*.jsonl")
    assert KEY not in str(failure.value)


def test_a_missing_extra_is_named(monkeypatch):
    from fsspec.registry import _registry

    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(_registry, "s3", raising=False)
    with pytest.raises(VocabsmithError, match=r'pip install "\.\[s3\]"'):
        buckets.list_objects("s3://texts/a.jsonl")


def test_any_other_file_system_serves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.jsonl").write_text(json.dumps({"text": "one"}))
    plan, (job,) = downloads(f"file://{tmp_path}/*.jsonl")
    assert (built(plan, job) / "folder/a.jsonl").read_bytes() == Path("a.jsonl").read_bytes()


def test_a_url_that_is_signed_again_is_the_same_file():
    url = "https://{0}:{0}@host/file?id={1}&X-Amz-Signature={0}&Expires={0}&sig={0}&se={0}"
    assert (
        unsigned(url.format("a", 1)) == unsigned(url.format("b", 1)) != unsigned(url.format("a", 2))
    )
