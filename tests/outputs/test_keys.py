"""Editing an output runs its own jobs and the reports again, and nothing before them."""

from pathlib import Path

import pytest

from helpers.families import small_tokenizer
from helpers.jobs import planned
from vocabsmith import features
from vocabsmith.pipeline.keys import code_versions
from vocabsmith.tokenizer.files import save_tokenizer

PAGES = {"write_report", "write_index"}


@pytest.fixture
def rerun_after_editing(tmp_path, monkeypatch):
    """Gives the rules whose stored files change with the source files that match a pattern."""
    monkeypatch.chdir(tmp_path)
    save_tokenizer(small_tokenizer("byte-level"), Path("base"))
    Path("c.txt").write_text("Some text.")
    read_text = Path.read_text

    def jobs():
        code_versions.code_version.cache_clear()
        entry = {"base": "base", "corpus": "c", "steps": ["reorder"], "tokenize": True}
        return planned({"c": {"files": "c.txt"}}, t=entry).jobs

    def rules(pattern):
        def edited(file, *arguments, **options):
            is_edited = f"/vocabsmith/{pattern}" in file.as_posix()
            return read_text(file, *arguments, **options) + "\nEDITED = True\n" * is_edited

        before = jobs()
        monkeypatch.setattr(code_versions, "bare_source", code_versions.bare_source.__wrapped__)
        monkeypatch.setattr(Path, "read_text", edited)
        return {job.rule for key, job in jobs().items() if key not in before and not job.marker}

    yield rules
    code_versions.code_version.cache_clear()


# A base may be in a format that `export` reads, so that code is part of reading any base.
@pytest.mark.parametrize("name", [n for n in features.OUTPUTS if n not in ("tokens", "export")])
def test_an_output_that_the_entry_lacks_reruns_only_the_pages(rerun_after_editing, name):
    assert rerun_after_editing(f"outputs/{name}/") == PAGES


def test_an_output_reruns_its_own_jobs(rerun_after_editing):
    own = {"encode_shard", "write_tokens", "check_tokens"}
    assert rerun_after_editing("outputs/tokens/") == own | PAGES


@pytest.mark.parametrize("folder", ["outputs/tokens", "report"])
def test_a_template_reruns_only_the_pages(rerun_after_editing, folder):
    assert rerun_after_editing(f"{folder}/templates/") == PAGES


def test_listing_another_feature_reruns_no_step(rerun_after_editing):
    assert not rerun_after_editing("features.py")
