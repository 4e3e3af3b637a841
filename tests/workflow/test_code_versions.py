"""What is in a job's key, and what is not."""

import ast
import io
import tokenize
from pathlib import Path

import pytest

from helpers.families import small_tokenizer
from helpers.flaky_server import FlakyServer
from helpers.runs import CHECKOUT
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.corpus.hub_files import HubFiles
from vocabsmith.hub import Repository
from vocabsmith.pipeline.keys import code_versions
from vocabsmith.pipeline.keys.code_versions import bare_source, code_version
from vocabsmith.pipeline.planning.plan import make_plan
from vocabsmith.tokenizer.files import save_tokenizer

AWKWARD = '''"""Doc."""
a = "# no comment"  # a "comment"
b = """

# kept
"""
c = (
    """kept too"""
)
d = ['"', "'", "\\\\"]  # it's
'''


def test_bare_source_is_all_of_the_code_and_nothing_else(tmp_path):
    (tmp_path / "awkward.py").write_text(AWKWARD)
    for file in (tmp_path / "awkward.py", *CHECKOUT.glob("workflow/**/*.py")):
        bare = bare_source(file)
        # A body that was only a docstring is now empty, so tokens are compared and not trees.
        assert tokens(bare) == tokens(file.read_text(), leave_out=docstrings(file)), file


def docstrings(file):
    nodes = (node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Expr))
    return {
        (n.lineno, n.col_offset) for n in nodes if isinstance(getattr(n.value, "value", 0), str)
    }


def tokens(source, leave_out=None):
    """Each with its column, so that indentation counts. A bare source has no comment to skip."""
    skipped = (tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)
    return [
        (token.string, token.start[1])
        for token in tokenize.generate_tokens(io.StringIO(source).readline)
        if token.type not in skipped
        and (leave_out is None or not (token.type == tokenize.COMMENT or token.start in leave_out))
    ]


@pytest.fixture
def rerun_after(tmp_path, monkeypatch):
    """The rules whose jobs get another key once a library has another version."""
    monkeypatch.chdir(tmp_path)
    save_tokenizer(small_tokenizer("byte-level"), Path("base"))
    Path("base/config.json").write_text('{"model_type": "gpt2"}')
    Path("base/model.safetensors").touch()
    monkeypatch.setattr(
        "vocabsmith.pipeline.keys.remotes.resolve", lambda *_, **__: Repository("0" * 40, [], 1)
    )
    listed = HubFiles("0" * 40, ["a.xml"], None, {}, None)
    monkeypatch.setattr("vocabsmith.pipeline.planning.sources.list_files", lambda *_: listed)
    installed = code_versions.installed_version

    def jobs(url, library):
        def version(name):
            return "99" if library in (name, "every library") else installed(name)

        monkeypatch.setattr(code_versions, "installed_version", version)
        code_version.cache_clear()
        corpora = {"web": {"files": url, "holdout": "hub"}, "hub": {"dataset": "acme/text"}}
        entry = {"base": "base", "corpus": "web", "weights": True}
        return make_plan(validate(Config, {"corpora": corpora, "tokenizers": {"t": entry}})).jobs

    with FlakyServer({"/a.txt": b"text"}) as server:
        url = server.url("/a.txt")
        before = jobs(url, None)
        yield lambda library: {
            job.rule for key, job in jobs(url, library).items() if key not in before
        }
    code_version.cache_clear()


def test_a_new_library_reruns_what_it_shapes(rerun_after):
    assert rerun_after("transformers") >= {"read_files", "stream_dataset", "write_model"}
    assert "stream_dataset" in (rules := rerun_after("datasets")) and "read_files" not in rules
    assert "read_files" in rerun_after("orjson")
    assert "check_model" in (rules := rerun_after("torch")) and "write_model" not in rules
    assert not rerun_after("tqdm")


def test_a_download_is_keyed_by_its_source_alone(rerun_after):
    assert "read_files" in (rules := rerun_after("every library")) and "download_file" not in rules


def test_counting_does_not_depend_on_the_checks_or_the_steps(monkeypatch):
    def edited(file):
        part = file.relative_to(code_versions._PACKAGE).parts[0]
        return bare_source(file) + "\nEDITED = True" * (part in ("checks", "steps"))

    jobs = ("corpus.jobs", "counting.jobs", "steps.jobs")
    before = list(map(code_version.__wrapped__, jobs))
    monkeypatch.setattr(code_versions, "bare_source", edited)
    assert [code_version.__wrapped__(job) in before for job in jobs] == [True, True, False]
