"""What holds for every runtime. other_versions/ tests the table's row for tokenizers 1.0."""

import sys
from contextlib import suppress

import pytest

import vocabsmith
from helpers.damage import edited
from helpers.exporting import CORPORA, SUBSET, assert_refused, cases_of
from helpers.families import prose, small_tokenizer
from helpers.jobs import planned
from outputs.export.trials import TRIED, promised, row_of
from vocabsmith import features
from vocabsmith.errors import VocabsmithError
from vocabsmith.importing import standard_form
from vocabsmith.outputs.export.checks import RuntimeFile
from vocabsmith.outputs.export.runtime import file_runtimes, runtime_of
from vocabsmith.pipeline.keys import code_versions
from vocabsmith.runtime_formats import file_formats

SETTINGS = [runtime.setting for runtime in file_runtimes()]
READ = sorted({one.runtime for one in file_formats()})


def installed(setting):
    cases_of(setting).need()
    return runtime_of(setting)


def taking(name):
    return [setting for setting in SETTINGS if name in cases_of(setting).TAKEN]


def some_family(setting):
    return cases_of(setting).FAMILY


@pytest.mark.parametrize("setting", SETTINGS)
def test_what_needs_export_gives_the_same_ids_once_exported(results, setting, tmp_path):
    runtime, taken = installed(setting), []
    for name, result, base in results:
        if row_of(runtime, result, base)["status"] == "needs_export":
            texts = promised(runtime, result)
            assert len(texts) > 40, name
            assert RuntimeFile.write(result, runtime, tmp_path).differing(texts) == [], name
            taken.append(name)
    # Without this, a table that refused all would be true.
    assert taken == [name for name, *_ in results if setting in taking(name)]


@pytest.mark.parametrize("setting", SETTINGS)
def test_what_is_refused_would_go_wrong(results, setting, tmp_path):
    runtime = installed(setting)
    for name, result, base in results:
        # A kind of model that the format lacks cannot even be written.
        if (reason := row_of(runtime, result, base)["reason"]) and " model" not in reason:
            with suppress(VocabsmithError), pytest.MonkeyPatch.context() as patch:
                getattr(cases_of(setting), "force", lambda *_: None)(patch, reason)
                assert RuntimeFile.write(result, runtime, tmp_path).differing(TRIED), (name, reason)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(
    ("base", "kind"), [("byte-level", "byte-level-kept"), ("llama2", "llama2")]
)
def test_a_refusal_names_the_exports_that_work(setting, base, kind, in_folder):
    pytest.importorskip(runtime_of(setting).libraries[0])
    if setting in taking(kind):
        assert planned(CORPORA, t={"base": base, "export": {setting: True}}).jobs
    else:
        others = " or ".join(taking(kind))
        assert_refused(base, SUBSET, setting, f"as {others}\\b" if others else "its tokenizer.json")


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_missing_library_is_an_early_error(setting, monkeypatch, in_folder):
    monkeypatch.setitem(sys.modules, library := runtime_of(setting).libraries[0], None)
    assert_refused("byte-level", [], setting, rf'needs {library}.*pip install "\.\[export\]"')


@pytest.mark.parametrize("setting", READ)
def test_an_import_that_differs_from_its_runtime_fails(setting, tmp_path):
    file = RuntimeFile.write(small_tokenizer(some_family(setting)), installed(setting), tmp_path)
    folder, texts = standard_form(file.file, "it", {}), prose()[100:120]
    vocabsmith.load(folder).save(tmp_path / "sound", held_out=texts)
    edited(folder, lambda spec, model: model["merges"].reverse())
    with pytest.raises(VocabsmithError, match="gives other ids than the base's"):
        vocabsmith.load(folder).save(tmp_path / "broken", held_out=texts)


@pytest.fixture
def rerun_after(monkeypatch, in_folder):
    """The rules whose jobs get another key once one of a runtime's modules is edited."""
    source = code_versions.bare_source

    def rules(entry, setting, module):
        def changed(file):
            return source(file) + "\nEDITED = True" * (file.parts[-2:] == (setting, module))

        before = planned({}, t=entry).jobs
        with monkeypatch.context() as patch:
            patch.setattr(code_versions, "bare_source", changed)
            code_versions.code_version.cache_clear()
            after = planned({}, t=entry).jobs
        code_versions.code_version.cache_clear()
        return {job.rule for key, job in after.items() if key not in before}

    return rules


@pytest.mark.parametrize("setting", SETTINGS)
def test_editing_a_runtime_reruns_its_own_jobs_and_no_other_export(setting, rerun_after):
    pytest.importorskip(runtime_of(setting).libraries[0])
    entry = {"base": some_family(setting), "export": {setting: True}}
    rules = rerun_after(entry, setting, "runtime.py")
    assert rules >= {"export_tokenizer", "check_tokenizer", "write_report"}
    assert "read_base" not in rules
    for other in (name for name in features.RUNTIMES if name != setting):
        assert "export_tokenizer" not in rerun_after(entry, other, "runtime.py")


@pytest.mark.parametrize("setting", READ)
def test_editing_a_reader_reads_its_file_again(setting, rerun_after, tmp_path):
    base = RuntimeFile.write(small_tokenizer(some_family(setting)), installed(setting), tmp_path)
    assert "read_base" in rerun_after({"base": str(base.file)}, setting, "reader.py")
