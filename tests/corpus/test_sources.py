import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from helpers.corpus_files import saved, texts_in
from helpers.families import small_tokenizer
from helpers.jobs import jobs_of
from vocabsmith.config.corpus import Corpus, is_url
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.corpus.builtin import builtin_documents, builtin_files
from vocabsmith.corpus.sources import (
    declared_content,
    find_sources,
    reading_settings,
)
from vocabsmith.errors import VocabsmithError
from vocabsmith.pipeline.planning.plan import make_plan
from vocabsmith.pipeline.publishing import Published
from vocabsmith.reading.names import named_format
from vocabsmith.tokenizer.files import save_tokenizer

TREE = """
    data/a.txt data/a1.txt data/a[1].txt data/B.TXT data/sub/c.jsonl.gz data/README.md
    data/logo.png data/.hidden.txt data/.git/d.txt data/~$a.csv set[2]/e.txt code/f.py
"""
TOP = ["data/B.TXT", "data/a.txt", "data/a1.txt", "data/a[1].txt"]


@pytest.fixture
def find(tmp_path, monkeypatch):
    for name in TREE.split():
        saved(tmp_path, name, "a")
    monkeypatch.chdir(tmp_path)
    return lambda pattern, **settings: [
        str(path) for path in find_sources(pattern, Path(), Corpus(files=[pattern], **settings))
    ]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("data/a[1].txt", ["data/a[1].txt"]),
        ("data/a[0-9].txt", ["data/a1.txt"]),
        ("data/*.txt", TOP),
        ("set[2]/*.txt", ["set[2]/e.txt"]),
        ("data", [*TOP, "data/sub/c.jsonl.gz"]),
        ("code/**", ["code/f.py"]),
        ("data/**", [*TOP, "data/logo.png", "data/sub/c.jsonl.gz"]),
        ("data/*", [*TOP, "data/logo.png", "data/sub/c.jsonl.gz"]),
        ("**/*.py", ["code/f.py"]),
        ("data/README.md", ["data/README.md"]),
    ],
)
def test_a_pattern_finds_its_files_in_order(find, pattern, expected):
    assert find(pattern) == expected


def test_a_link_does_not_repeat_files(find):
    Path("data/sub/up").symlink_to("..")
    assert find("data") == [*TOP, "data/sub/c.jsonl.gz"]
    assert find("data/**/*.txt") == TOP


def test_a_root_with_brackets_and_an_absolute_pattern(find, tmp_path):
    root, corpus = tmp_path / "set[2]", Corpus(files=["a"])
    assert find_sources("*.txt", root, corpus) == [root / "e.txt"]
    assert find_sources(f"{root}/*.txt", Path("elsewhere"), corpus) == [root / "e.txt"]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("data/*.csv", r"No file matches data/\*\.csv"),
        ("dtaa/a.txt", "Did you mean 'data'"),
        ("data\\a.txt", "Write paths with /"),
        ("code", r"holds no corpus files.*code/\*\*/\*"),
        ("s3://key:secret@bucket/a.txt", "^Only the workflow reads s3:// addresses"),
    ],
)
def test_finding_nothing_is_an_error(find, pattern, words):
    with pytest.raises(VocabsmithError, match=words):
        find(pattern)


def test_a_saved_dataset_is_its_arrow_files(find):
    from datasets import Dataset, DatasetDict

    train, test = (Dataset.from_dict({"text": list(texts)}) for texts in ("abc", "z"))
    DatasetDict(train=train, test=test).save_to_disk("saved/set", num_shards={"train": 3})
    Path("saved/set/train/cache-1.arrow").write_bytes(b"left by map()")

    def texts(pattern, **settings):
        return "".join(text for name in find(pattern, **settings) for text in texts_in(Path(name)))

    assert (
        texts("saved/set")
        == texts("saved")
        == texts("saved/**")
        == texts("saved/set/train")
        == "abc"
    )
    assert texts("saved/set", split="test") == "z"
    with pytest.raises(VocabsmithError, match="one of: train, test"):
        find("saved/set", split="dev")
    Path(find("saved/set")[1]).unlink()
    with pytest.raises(VocabsmithError, match="missing from its dataset"):
        find("saved/set")


def test_only_settings_that_change_documents_go_into_a_key():
    plain = reading_settings(Corpus(files=["a"]))
    assert plain == reading_settings(Corpus(files=["b"], limit=5, holdout=0.5, shard_mb=1))
    elsewhere = "files dataset builtin mix holdout name split revision limit sha256 shard_mb"
    elsewhere += " data_dir data_files parallel sample dedup"
    assert set(plain) == set(Corpus.model_fields) - set(elsewhere.split())
    hints = [named_format(name) for name in ("a.CSV.gz", "b.csv", "a.tsv", "a.en")]
    assert hints == ["csv", "csv", "tsv", None]


def test_a_remote_sources_content_comes_from_its_settings():
    assert is_url("HTTPS://host.test/a") and not is_url("http_logs/a.txt")
    assert declared_content(Corpus(dataset="a/b")) == "text"
    assert declared_content(Corpus(dataset="a/b", column="Messages")) == "messages"
    assert declared_content(Corpus(dataset="a/b", column="x", content="input_ids")) == "input_ids"
    urls = ["https://host.test/a", "https://host.test/b"]
    corpus = Corpus(files=[urls[0], "local.txt", urls[1]], sha256=["A" * 64, "b" * 64])
    assert list(map(corpus.sha256_of, urls)) == ["a" * 64, "b" * 64]
    assert Corpus(files=urls).sha256_of(urls[0]) is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"files": "a", "encoding": "ansi-ish"}, "is not an encoding"),
        ({"files": "a", "delimiter": ", "}, "one character"),
        ({"files": "a", "sha256": "abc"}, "64 hexadecimal digits"),
        ({"files": "a", "sha256": "a" * 64}, "one value per URL"),
        ({"dataset": "a/b", "sha256": "a" * 64}, "applies only to `files`"),
        ({"builtin": "python-docs", "column": "a"}, "does not apply"),
    ],
)
def test_senseless_settings_are_refused(settings, words):
    with pytest.raises(ValidationError, match=words):
        Corpus(**settings)


def test_the_builtin_corpus_has_distinct_documents():
    batches = builtin_documents(builtin_files())
    texts = [text for batch in batches for text in batch.texts.to_pylist()]
    size = sum(map(len, texts))
    assert 2e6 < size < 5e6 and 1500 < size / len(texts) < 2500
    assert len(set(texts)) == len(texts) and "class ArgumentParser" in "".join(texts)
    assert builtin_files()[0].name == "topics.py"


def test_planning_imports_nothing_heavy():
    code = (
        "import sys; from vocabsmith.corpus import builtin, downloads, sources; "
        "print({'numpy', 'pyarrow', 'requests', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_no_search_sweeps_in_what_vocabsmith_wrote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = saved(tmp_path, ".made/README.md", "A card.")
    Published(Path("old")).publish({"summary.csv": made})
    for _ in range(2):
        Published(Path("old/t")).publish({"model": made.parent, "tokenizer/tokenizer.json": made})
        saved(tmp_path, "old/t/model/extra.bin", "")
    Published(Path("old/t")).mark_outdated()
    Published(Path("old/t")).set_aside()
    save_tokenizer(small_tokenizer("byte-level"), Path("draft"))
    saved(tmp_path, "draft/README.md", "This is a model, made with vocabsmith.")
    mine = ["a.md", "draft/notes.md", "old/t/notes.md"]
    for name in mine:
        saved(tmp_path, name, "Mine.")
    assert Path("old/t/edited-1/model/README.md").exists() and Path("old/t/OUTDATED.txt").exists()
    for pattern in ("**/*.md", ".", "*"):
        assert list(map(str, find_sources(pattern, Path(), Corpus(files=["a"])))) == mine
    inside = "old/t/edited-1/model"
    assert find_sources(f"{inside}/*.md", Path(), Corpus(files=["a"])) == [
        Path(inside, "README.md")
    ]


def test_the_users_files_are_read_beside_results_and_refused_where_those_go(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan(results="."):
        entry = {"corpus": "c", "steps": [{"train": {"size": 300}}]}
        config = {"corpora": {"c": {"files": "."}}, "tokenizers": {"finnish": entry}}
        return make_plan(validate(Config, config | {"results": results}))

    for name in ("a.txt", "finnish/a.txt"):
        saved(tmp_path, name, name)
    (job,) = jobs_of(plan(), "read_files")
    assert [str(file.path) for file in job.user_files] == ["a.txt", "finnish/a.txt"]
    for name in ("summary.csv", "finnish/tokenizer/b.csv"):
        path = saved(tmp_path, name, "text\nMine.\n")
        with pytest.raises(VocabsmithError, match=f"{name} is in a place that this run rewrites"):
            plan()
        path.unlink()
    with pytest.raises(VocabsmithError, match=r"results: .* not to s3:// addresses"):
        plan("s3://bucket/x")
