"""Whatever is published, set aside or withdrawn, and in any order, the user's files survive."""

import json
import os
import shutil
import sys
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocabsmith.pipeline.publishing import Published

PLACES = [
    *("notes.txt", "OUTDATED.txt", ".published-notes", "report.html", "model", "model/mine"),
    *(".incoming-data/mine", ".files.json", "previous/.files.json"),
    *("tokenizer/tokenizer.json", "tokenizer/mine", "edited-1/report.html"),
    *("previous", "previous/notes.txt", "previous/report.html", "previous/tokenizer/mine"),
]
BOOKKEEPING = {".files.json", "OUTDATED.txt"}
ACTIONS = ["pass", "fail", "set_aside", "mark_outdated", "withdraw"]


@settings(derandomize=True, deadline=None, database=None, max_examples=250)
@given(st.lists(st.sampled_from(ACTIONS * 3 + PLACES), max_size=10))
def test_nothing_of_the_users_is_lost(tmp_path_factory, events):
    root = tmp_path_factory.mktemp("publishing")
    folder, source, mine = root / "result", root / "source", set()
    (source / "tokenizer").mkdir(parents=True)
    published = Published(folder)

    def contents():
        return {file.read_text() for file in folder.rglob("*") if file.is_file()}

    for number, event in enumerate(events):
        for name in ("tokenizer/tokenizer.json", "report.html", "model"):
            (source / name).write_text(f"run {number}")
        if event == "pass":
            published.publish({item.name: item for item in source.iterdir()})
            assert (folder / "tokenizer/tokenizer.json").read_text() == f"run {number}"
            assert published.is_intact and published.has_passed
        elif event == "fail":
            published.publish({"report.html": source / "report.html"})
            assert not published.has_passed
        elif event in ACTIONS:
            getattr(published, event)()
        elif not (file := folder / event).is_dir() and not any(map(Path.is_file, file.parents)):
            mine.discard(file.read_text() if file.exists() else None)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"mine {number}")
            mine.add(f"mine {number}")
        assert mine <= contents()
        for item in (*folder.glob("*"), folder):
            files = (file for file in (item, *item.rglob("*")) if file.is_file())
            if mine & {file.read_text() for file in files if file.name not in BOOKKEEPING}:
                assert published.has_users_files(item)
    shutil.rmtree(root)


def test_old_results_do_not_pile_up(tmp_path):
    published, report = Published(tmp_path / "result"), tmp_path / "report"
    for run in range(3):
        report.write_text(f"run {run}")
        published.publish({"tokenizer/tokenizer.json": report})
        published.set_aside()
    files = [file for file in published.folder.rglob("[!.]*") if file.is_file()]
    assert files == [published.folder / "previous/tokenizer/tokenizer.json"]
    assert files[0].read_text() == "run 2"


def result(folder, ids, version="0.2.0", size=9):
    """The items of a result. Each file starts with what tells its ids."""
    manifest = {"ids": ids, "libraries": {"vocabsmith": version}, "settings": size, "inputs": {}}
    folder = folder / f"{ids}-{version}-{size}"
    for name in ("tokenizer/tokenizer.json", "tokenizer/config.json", "model/weights"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps({"ids": ids}))
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return {item.name: item for item in folder.iterdir()}


def ids_in(folder):
    files = [*folder.glob("tokenizer/*"), *folder.glob("model/*"), *folder.glob("manifest.json")]
    return [json.loads(file.read_text())["ids"] for file in files]


def is_killed(work, instant):
    """Do the work, but from that call on, let no call change a folder."""
    calls = count()

    def until_killed(call):
        return lambda *given, **more: call(*given, **more) if next(calls) < instant else sys.exit()

    with pytest.MonkeyPatch.context() as patch, suppress(SystemExit):
        for name in ("rename", "replace", "link", "unlink", "rmdir"):
            patch.setattr(os, name, until_killed(getattr(os, name)))
        work()
        return False
    return True


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_kill_at_any_instant_leaves_a_whole_result_and_mixes_none(tmp_path, version):
    old, new = result(tmp_path, "old", version, size=8), result(tmp_path, "new")
    for instant in count():
        published = Published(tmp_path / f"result-{instant}")
        published.publish(old)
        if not is_killed(partial(published.publish, new), instant):
            break
        here, previous = ids_in(published.folder), ids_in(published.folder / "previous")
        assert len(set(here)) <= 1 and (len(here) == 4 or previous == ["old"] * 4)
        assert len(published.publish(new)) == (version == "0.1.0")
        assert ids_in(published.folder) == ["new"] * 4
        kept = {folder.name: ids_in(folder) for folder in published.folder.glob("[bep]*")}
        kept = {name: ids for name, ids in kept.items() if ids}
        assert kept == ({"before-upgrade-1": ["old"] * 4} if version == "0.1.0" else {})
    assert instant > 10


@pytest.mark.parametrize(
    ("old", "is_kept"),
    [
        ({"ids": "old", "version": "0.1.0"}, True),
        ({"ids": "old"}, True),
        ({"ids": "new", "version": "0.1.0"}, False),
        ({"ids": "old", "size": 8}, False),
    ],
)
@pytest.mark.parametrize("fails_first", [False, True])
def test_ids_that_changed_unasked_are_kept_and_announced(tmp_path, old, is_kept, fails_first):
    published, new = Published(tmp_path / "result"), result(tmp_path, "new")
    published.publish(result(tmp_path, **old))
    if fails_first:
        published.publish({"manifest.json": new["manifest.json"]})
    news = " ".join(published.publish(new))
    published.publish(result(tmp_path, "newer", size=10))
    assert ("is kept in" in news) == is_kept
    assert ids_in(published.folder / "before-upgrade-1") == ["old"] * 4 * is_kept


@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_later_item_replaces_a_file_of_an_earlier_one(tmp_path, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    (tmp_path / "z").mkdir()
    for name, text in {"z/README.md": "stub", "z/b": "b", "card": "whole", "a": "{}"}.items():
        (tmp_path / name).write_text(text)
    items = {"model": "z", "model/README.md": "card", "manifest.json": "a"}
    Published(out := tmp_path / "out").publish({k: tmp_path / v for k, v in items.items()})
    assert (out / "model/README.md").read_text() == "whole"
    assert json.loads((out / "manifest.json").read_text())["files"] == {
        "model/README.md": sha256(b"whole").hexdigest(),
        "model/b": sha256(b"b").hexdigest(),
    }
