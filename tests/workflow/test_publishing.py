"""Whatever is published, set aside or withdrawn, and in any order, the user's files survive."""

import shutil
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from vocabsmith.pipeline.publishing import Published

PLACES = [
    *("notes.txt", "OUTDATED.txt", ".published-notes", "report.html", "model", "model/mine"),
    *(".incoming-data/mine", ".files.json", "previous/.files.json"),
    *("tokenizer/tokenizer.json", "tokenizer/mine", "edited-1/report.html"),
    *("previous", "previous/notes.txt", "previous/report.html", "previous/tokenizer/mine"),
]
ACTIONS = ["pass", "fail", "set_aside", "mark_outdated", "withdraw"]


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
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
            published.remove_previous()
            assert (folder / "tokenizer/tokenizer.json").read_text() == f"run {number}"
            assert published.earliest_time() and published.has_passed
        elif event == "fail":
            published.set_aside()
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
    shutil.rmtree(root)


def test_old_results_do_not_pile_up(tmp_path):
    published, report = Published(tmp_path / "result"), tmp_path / "report"
    for run in range(3):
        report.write_text(f"run {run}")
        published.publish({"tokenizer/tokenizer.json": report})
        published.remove_previous()
        published.set_aside()
    files = [file for file in published.folder.rglob("[!.]*") if file.is_file()]
    assert files == [published.folder / "previous/tokenizer/tokenizer.json"]
    assert files[0].read_text() == "run 2"
