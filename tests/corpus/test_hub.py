"""The Hub's clients read their settings on import, so one subprocess makes all the calls."""

import gzip
import io
import json
import random
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers.exporting import TAKES_SOURCE
from helpers.families import small_tokenizer
from helpers.flaky_server import FlakyServer, send
from helpers.stand_in_hub import TOKEN, StandInHub, files_in
from vocabsmith.config.corpus import Corpus
from vocabsmith.config.validation import validate
from vocabsmith.corpus.hub_files import HubFiles
from vocabsmith.errors import VocabsmithError
from vocabsmith.runtime_formats import file_formats
from vocabsmith.tokenizer.files import save_tokenizer

CLIENT = """
import itertools, json, os, sys, time
from huggingface_hub import HfFileSystem, constants, try_to_load_from_cache
import vocabsmith
from vocabsmith import hub
from vocabsmith.config.corpus import Corpus
from vocabsmith.config.root import Config
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.hub_dataset import hub_documents
from vocabsmith.corpus.hub_files import list_files
from vocabsmith.locating import locate
from vocabsmith.pipeline.planning.plan import make_plan

slept = []
time.sleep = slept.append

def pauses():
    return [slept.pop(0) for _ in list(slept)]

def read(parts, batches=None):
    global log
    log = ReadLog()
    every = (b for settings, files in parts for b in hub_documents(settings, files, None, log))
    return [text for batch in itertools.islice(every, batches) for text in batch.texts.to_pylist()]

def texts(commit, batches=None, **settings):
    HfFileSystem.clear_instance_cache()
    return read([(corpus := Corpus(**settings), list_files(corpus, commit))], batches)

def notes():
    return log.notes

def streamed(repo_id, commit):
    import datasets
    HfFileSystem.clear_instance_cache()
    stream = datasets.load_dataset(repo_id, revision=commit, split="train", streaming=True)
    return sum(map(len, stream.with_format("arrow").iter(1000)))

def notices(results, **entry):
    return make_plan(Config(results=results, tokenizers={"t": entry})).notices

def planned(results, **entries):
    return make_plan(Config(results=results, tokenizers=entries)).notices

def stream_jobs(**corpus):
    HfFileSystem.clear_instance_cache()
    entry = {"corpus": "text", "steps": [{"train": {"size": 300}}]}
    plan = make_plan(Config(corpora={"text": corpus}, tokenizers={"t": entry}))
    return [job for job in plan.jobs.values() if job.rule == "stream_dataset"]

def planned_texts(**corpus):
    settings = (job.settings for job in stream_jobs(**corpus))
    return read((Corpus(**one["corpus"]), one["files"]) for one in settings)

def planned_bytes(**corpus):
    return round(sum(job.gigabytes for job in stream_jobs(**corpus)) * 1e9)

def planned_files(**corpus):
    return {job.key: job.settings["files"].paths for job in stream_jobs(**corpus)}

def load(name, **options):
    return len(vocabsmith.load(name, **options))

def with_weights(name):
    return sorted(os.listdir(locate(name, weights=True)))

def resolve(*arguments):
    return vars(hub.resolve(*arguments))

def fetch(*arguments):
    return str(hub.fetch_files(*arguments))

for line in sys.stdin:
    name, arguments, options = json.loads(line)
    os.environ["HF_TOKEN"] = options.pop("token", "")
    constants.HF_HUB_OFFLINE = options.pop("offline", False)
    try:
        print(json.dumps(globals()[name](*arguments, **options)), flush=True)
    except hub.VocabsmithError as error:
        print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)
"""
CONVERSION = "refs/convert/parquet"
TWO_CONFIGURATIONS = b"""---
configs:
- {config_name: fi, data_files: fi.jsonl}
- {config_name: pt, data_files: pt.jsonl}
---
"""


class Client:
    def __init__(self, environment, folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", CLIENT]
        self.process = subprocess.Popen(command, env=environment, cwd=folder, **pipes)

    def __call__(self, name, /, *arguments, **options):
        print(json.dumps([name, arguments, options]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def finish(self):
        try:
            self.process.communicate(timeout=120)
        finally:
            self.process.kill()
        assert self.process.returncode == 0


@pytest.fixture(scope="module")
def hub():
    with StandInHub() as hub:
        yield hub


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("hf")


@pytest.fixture(scope="module")
def call(hub, home):
    client = Client(hub.environment(home), home)
    yield client
    client.finish()


@pytest.fixture(autouse=True)
def fresh_records(hub, call):
    hub.requests.clear()
    hub.faults.clear()
    call("pauses")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save_tokenizer(small_tokenizer("byte-level"), folder)
    return files_in(folder) | {"config.json": b"{}", "model.safetensors": b"0"}


def jsonl(*texts, column="text"):
    return "".join(json.dumps({column: text}) + "\n" for text in texts).encode()


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=1000)
    return file.getvalue()


def test_a_branch_resolves_to_its_commit_files_and_size(hub, call):
    commit = hub.publish("acme/sized", {"README.md": b"Hello", "train.jsonl": jsonl("a")})
    found = call("resolve", "acme/sized", "main", "dataset")
    assert found == {"commit": commit, "files": ["README.md", "train.jsonl"], "size": 14}


def test_each_refusal_has_its_own_message(hub, call):
    commit = hub.publish("acme/gated", {"config.json": b"{}"}, kind="model", gated=True)
    assert "is gated. Accept its terms" in call("resolve", "acme/gated", "main", "model")
    assert "is gated" in call("fetch", "acme/gated", commit, ["config.json"])
    assert call("resolve", "acme/gated", "main", "model", token=TOKEN)["commit"] == commit
    assert "has no revision 'v9'" in call("resolve", "acme/gated", "v9", "model")
    assert "not a Hub id" in call("resolve", "a/b/c d", "main", "model")
    missing = call("resolve", "acme/absent", "main", "dataset", token=TOKEN)
    assert missing.startswith("VocabsmithError: The dataset acme/absent was not found")
    assert TOKEN not in missing


@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_outage_is_unreachable(hub, call, monkeypatch, status):
    monkeypatch.setattr(hub, "outage", status)
    assert call("resolve", "acme/any", "main", "model").startswith(
        f"Unreachable: The Hub answered {status}"
    )
    assert call("pauses") == [1, 2, 4, 8, 8]


def test_offline_mode_is_unreachable(call):
    message = call("resolve", "acme/any", "main", "model", offline=True)
    assert message.startswith("Unreachable") and "HF_HUB_OFFLINE" in message


def test_fetched_files_need_no_network_and_others_say_so(tmp_path):
    with StandInHub() as hub:
        files = {"config.json": b"{}", "pooling/config.json": b"[]", "weights": b"0"}
        commit = hub.publish("acme/model", files, kind="model")
        call = Client(hub.environment(tmp_path), tmp_path)
        names = ["config.json", "pooling/config.json"]
        folder = call("fetch", "acme/model", commit, names)
        assert "has no vocab.txt" in call("fetch", "acme/model", commit, ["vocab.txt"])
        assert hub.downloads() == names
    assert Path(folder, "pooling/config.json").read_bytes() == b"[]"
    assert call("fetch", "acme/model", commit, names) == folder
    assert call("fetch", "acme/model", commit, ["weights"]).startswith("Unreachable")
    assert "cannot be reached" in call("resolve", "acme/model", "main", "model")
    assert call("pauses") == []
    call.finish()


def test_what_was_loaded_once_loads_offline(hub, call, model):
    commit = hub.publish("acme/kept", model, kind="model")
    assert call("load", "acme/kept", offline=True).startswith("Unreachable")
    size = len(small_tokenizer("byte-level"))
    assert call("load", "acme/kept") == size
    assert call("load", "acme/kept", offline=True) == size
    assert call("load", "acme/kept", revision=commit, offline=True) == size
    # The client finds it too, and so do the libraries that are built on it.
    assert commit in call("try_to_load_from_cache", "acme/kept", "tokenizer.json")
    assert "Unset HF_HUB_OFFLINE" in call("with_weights", "acme/kept", offline=True)
    assert call("with_weights", "acme/kept") == sorted(model)
    assert call("with_weights", "acme/kept", offline=True) == sorted(model)


def test_the_cache_follows_a_branch(hub, call, model):
    for config in (b"{}", b"{ }"):
        commit = hub.publish("acme/moving", model | {"config.json": config}, kind="model")
        call("load", "acme/moving")
        assert commit in call("try_to_load_from_cache", "acme/moving", "tokenizer.json")


def test_a_rate_limit_is_waited_out(hub, call, model):
    hub.publish("acme/popular", model, kind="model")
    hub.faults = [429] * 3
    assert call("load", "acme/popular") == len(small_tokenizer("byte-level"))
    assert call("pauses") == [8, 8]


@pytest.mark.parametrize("status", [429, 503])
def test_any_one_request_for_a_model_may_fail(hub, call, model, status):
    def load(name):
        hub.publish(name, model, kind="model")
        return call("load", name)

    size = load(f"acme/{status}")
    for number in range(len(hub.requests)):
        hub.faults = [*[None] * number, status]
        assert load(f"acme/{status}-{number}") == size and not hub.faults


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
def test_any_one_request_for_a_dataset_may_fail(hub, call, extension):
    def read(name):
        files = {
            f"data/train-{text}.{extension}": jsonl(text)
            if extension == "jsonl"
            else parquet(text=[text])
            for text in "ab"
        }
        return call("texts", hub.publish(name, files), dataset=name)

    assert read(f"acme/{extension}") == ["a", "b"]
    for number in range(len(hub.requests)):
        hub.faults = [*[None] * number, 429]
        assert read(f"acme/{extension}-{number}") == ["a", "b"] and not hub.faults


def test_with_something_to_fall_back_on_nothing_waits(hub, call, model, monkeypatch):
    commit = hub.publish("acme/known", model, kind="model")
    assert call("notices", "first", base="acme/known") == []
    hub.requests.clear()
    monkeypatch.setattr(hub, "outage", 503)
    (recorded,) = call("notices", "first", base="acme/known")
    assert f"stays at the recorded commit {commit[:12]}" in recorded
    (cached,) = call("notices", "second", base="acme/known")
    assert f"Hugging Face's cache, at commit {commit[:12]}" in cached
    assert call("load", "acme/known") == len(small_tokenizer("byte-level"))
    assert len(hub.requests) == 3 and call("pauses") == []


@pytest.mark.parametrize("digits", [40, 64])
def test_a_commit_is_looked_up_once(hub, call, model, digits):
    commit = hub.publish("acme/pinned", model, kind="model", digits=digits)
    call("notices", "pinned", base="acme/pinned", revision=commit)
    hub.requests.clear()
    assert call("notices", "pinned", base="acme/pinned", revision=commit) == []
    assert not hub.requests
    commit = hub.publish("acme/pinned", {"train.jsonl": jsonl("a")}, digits=digits)
    assert call("planned_texts", dataset="acme/pinned", revision=commit) == ["a"]


def test_a_part_of_a_commit_in_the_cache_is_not_recorded_as_all_of_it(hub, call, model):
    commit = hub.publish("acme/part", model, kind="model")
    call("fetch", "acme/part", commit, ["tokenizer.json"])
    assert call("notices", "part", base="acme/part", revision=commit, offline=True)
    call("notices", "part", base="acme/part", revision=commit)
    assert "tokenizer_config.json" in hub.downloads()


def test_offline_what_the_cache_lacks_is_not_said_to_be_missing_from_the_hub(hub, call, model):
    other = file_formats()[0].standard_names[0]
    hub.publish("acme/half", model | {other: b"-"}, kind="model")
    call("load", "acme/half")
    plain = {"base": "acme/half"}
    (notice,) = call("planned", "half", offline=True, a=plain, b=plain)
    assert "Hugging Face's cache" in notice
    for entry in (
        plain | {"weights": True},
        plain | {"export": {TAKES_SOURCE: {"source": other}}},
        plain | {"export": {TAKES_SOURCE: {"source": f"acme/half/{other}"}}},
        {"base": f"acme/half/{other}"},
    ):
        assert "Unset HF_HUB_OFFLINE" in call("planned", "half", offline=True, a=plain, b=entry)
    assert "Unset HF_HUB_OFFLINE" in call("load", f"acme/half/{other}", offline=True)


def test_the_token_does_not_follow_a_redirect(hub, call, model, monkeypatch):
    hub.publish("acme/stored", model, kind="model", gated=True)
    commit = hub.publish("acme/stored", {"train.parquet": parquet(text=["a"])}, gated=True)
    with FlakyServer({}, [429]) as storage:
        monkeypatch.setattr(hub, "storage", storage)
        assert call("with_weights", "acme/stored", token=TOKEN) == sorted(model)
        assert call("texts", commit, dataset="acme/stored", token=TOKEN) == ["a"]
    assert storage.requests and not any(TOKEN in str(seen.headers) for seen in storage.requests)


def test_a_dataset_is_read_at_its_commit_not_its_branch(hub, call, home):
    old = hub.publish("acme/stories", {"train.jsonl": jsonl("old", ""), "test.jsonl": jsonl("t")})
    new = hub.publish("acme/stories", {"train.jsonl": jsonl("new")})
    (home / "acme/stories").mkdir(parents=True)
    (home / "acme/stories/train.jsonl").write_bytes(jsonl("a local folder of the same name"))
    assert call("texts", old, dataset="acme/stories") == ["old"]
    assert call("texts", new, dataset="acme/stories") == ["new"]
    assert call("texts", old, dataset="acme/stories", split="test") == ["t"]
    assert "one of: train, test" in call("texts", old, dataset="acme/stories", split="dev")


def test_stopping_early_leaves_later_files_alone(hub, call):
    part = parquet(id=range(3000), text=[f"story {number}" for number in range(3000)])
    commit = hub.publish("acme/long", {f"data/train-{n}.parquet": part for n in range(4)})
    start = call("texts", commit, 1, dataset="acme/long")
    assert 0 < len(start) <= 3000 and start == [f"story {n}" for n in range(len(start))]
    assert "data/train-3.parquet" not in hub.downloads()
    assert len(call("texts", commit, dataset="acme/long")) == 12_000
    assert "data/train-3.parquet" in hub.downloads()


def test_each_file_has_a_job_whatever_chose_it_but_a_limit_has_one_for_all(hub, call):
    files = {f"data/train-{n}[x].jsonl": jsonl(f"text {n}") for n in range(3)}
    hub.publish("acme/three", files)
    jobs = call("planned_files", dataset="acme/three")
    assert list(jobs.values()) == [[name] for name in files]
    chosen = call("planned_files", dataset="acme/three", data_files="data/*-[02]*")
    assert len(chosen) == 2 and chosen.items() < jobs.items()
    assert list(call("planned_files", dataset="acme/three", limit=2).values()) == [list(files)]
    hub.requests.clear()
    assert call("planned_texts", dataset="acme/three") == ["text 0", "text 1", "text 2"]
    assert set(map(unquote, hub.downloads())) == set(files)


def test_only_planning_lists_the_repository(hub, call):
    for name, content in {"a.jsonl": jsonl("a"), "a.parquet": parquet(text=["a"])}.items():
        hub.publish("acme/many", {f"data/train-{n}{name}": content for n in range(5)})
        assert call("planned_files", dataset="acme/many")
        hub.requests.clear()
        assert call("planned_texts", dataset="acme/many") == ["a"] * 5
        # The one request asks where the branch stands.
        assert len([seen for seen in hub.requests if "/resolve/" not in seen.path]) == 1


def test_a_datasets_files_are_read_as_local_ones_are(hub, call):
    for name, content, expected in [
        ("a.txt", "\ufeffOne\n\nTwo\n".encode(), ["One\n\nTwo\n"]),
        ("a.txt.gz", gzip.compress(b"One\n", mtime=0), ["One\n"]),
        ("a.csv", b"text\n007\n1.50\n", ["007", "1.50"]),
        ("a.jsonl", jsonl("2024-01-02T03:04:05"), ["2024-01-02T03:04:05"]),
    ]:
        hub.publish("acme/kinds", {name: content})
        assert call("planned_texts", dataset="acme/kinds") == expected
    hub.publish("acme/kinds", {"a.txt": "One\n\ncafé\n".encode("cp1252")})
    assert "Set `encoding`" in call("planned_texts", dataset="acme/kinds")
    found = call("planned_texts", dataset="acme/kinds", document="line", encoding="cp1252")
    assert found == ["One", "café"]


def test_very_many_small_files_share_jobs_in_order():
    files = HubFiles("0" * 40, [f"{n}.txt" for n in range(1001)], "text", {}, "A remark.")
    parts = files.apart(10**6)
    assert len(parts) == 167 and [path for part in parts for path in part.paths] == files.paths
    assert [part.remark for part in parts[:2]] == ["A remark.", None]
    assert len(files.apart(10**11)) == 1001


def test_a_cards_options_and_types_hold_for_each_file(hub, call):
    card = b"""---
configs:
- {config_name: default, data_files: '*.csv', sep: ';'}
dataset_info:
  features: [{name: id, dtype: int64}, {name: text, dtype: string}]
---
"""
    files = {"a.csv": b"id;text\n1;a, b\n", "b.csv": b"id;text\n2;007\n"}
    hub.publish("acme/typed", files | {"README.md": card})
    assert len(call("planned_files", dataset="acme/typed")) == 2
    assert call("planned_texts", dataset="acme/typed") == ["a, b", "007"]


def test_files_that_the_card_filters_are_read_through_the_repository(hub, call):
    card = b"---\nconfigs:\n- {config_name: default, data_files: '*.parquet', filters: "
    files = {f"{n}.parquet": parquet(id=[1, 2], text=[f"no {n}", f"yes {n}"]) for n in range(2)}
    hub.publish("acme/filtered", files | {"README.md": card + b"[[id, '==', 2]]}\n---\n"})
    assert len(call("planned_files", dataset="acme/filtered")) == 1
    assert call("planned_texts", dataset="acme/filtered") == ["yes 0", "yes 1"]


def test_parquet_takes_about_as_few_requests_as_in_datasets(hub, call):
    numbers = random.Random(0)
    texts = [numbers.randbytes(1000).hex() for _ in range(30_000)]
    content = parquet(id=range(len(texts)), text=texts)
    assert len(content) > 60e6
    commit = hub.publish("acme/sixty", {"data/train.parquet": content})
    assert call("streamed", "acme/sixty", commit) == len(texts)
    theirs = len(hub.downloads())
    hub.requests.clear()
    assert call("texts", commit, dataset="acme/sixty") == texts
    assert len(hub.downloads()) <= theirs


@pytest.fixture(scope="module")
def converted(hub):
    files = {
        f"{language}/{split}/0000.parquet": parquet(text=[f"{language} {split}"])
        for language in ("en", "fr")
        for split in ("train", "test")
    }
    return hub.publish("acme/converted", files | {".gitattributes": b""}, branch=CONVERSION)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"name": "fr"}, ["fr train"]),
        ({"name": "en", "split": "test"}, ["en test"]),
        ({"data_dir": "./fr/"}, ["fr train"]),
        ({"data_dir": "fr", "split": "test"}, ["fr test"]),
        ({"data_files": "*/test/*"}, ["en test", "fr test"]),
        ({"data_files": ["fr/test/*", "*/test/*.parquet"]}, ["fr test", "en test"]),
        ({"data_dir": "en", "data_files": "test/*"}, ["en test"]),
    ],
)
def test_a_folder_of_the_parquet_conversion_is_chosen(call, converted, settings, expected):
    found = call("planned_texts", dataset="acme/converted", revision=CONVERSION, **settings)
    assert found == expected and call("notes") == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "Set `name` to one of: en, fr"),
        ({"name": "default"}, "no configuration 'default'"),
        ({"data_dir": "f"}, "has no folder 'f'"),
        ({"data_files": ["en/*/*", "de/*"]}, "'de/*' matches no file"),
    ],
)
def test_the_parquet_conversion_is_never_mixed(call, converted, settings, words):
    for revision in (CONVERSION, converted):
        assert words in call(
            "planned_texts", dataset="acme/converted", revision=revision, **settings
        )


def test_a_conversion_with_one_configuration_needs_no_name(hub, call):
    hub.publish("acme/one", {"plain/train/0000.parquet": parquet(text=["a"])}, branch=CONVERSION)
    for name in (None, "default", "plain"):
        assert call("planned_texts", dataset="acme/one", revision=CONVERSION, name=name) == ["a"]


def test_other_folders_are_mixed_with_a_note_unless_the_card_lists_them(hub, call):
    files = {"2020/a.jsonl": jsonl("old"), "2021/a.jsonl": jsonl("new")}
    hub.publish("acme/years", files)
    assert call("planned_texts", dataset="acme/years") == ["old", "new"]
    assert "2 folders are read as one corpus: 2020, 2021" in call("notes")[0]
    assert "set `data_dir`" in call("planned_texts", dataset="acme/years", name="2021")
    whole = call("planned_bytes", dataset="acme/years")
    assert call("planned_bytes", dataset="acme/years", data_dir=2021) == whole / 2
    card = b"---\nconfigs:\n- {config_name: default, data_files: '*/a.jsonl'}\n---\n"
    hub.publish("acme/years", files | {"README.md": card})
    assert call("planned_texts", dataset="acme/years") == ["old", "new"] and not call("notes")
    assert call("planned_texts", dataset="acme/years", data_dir=2021) == ["new"]


def test_files_may_be_chosen_in_place_of_a_configuration(hub, call):
    files = {"README.md": TWO_CONFIGURATIONS, "fi.jsonl": jsonl("Hei"), "pt.jsonl": jsonl("Olá")}
    hub.publish("acme/either", files | {"extra/sv.csv": b"id,text\n1,NA\n"})
    assert call("planned_texts", dataset="acme/either", data_files="pt.*") == ["Olá"]
    assert call("planned_texts", dataset="acme/either", data_dir="extra") == ["NA"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"data_dir": "../other"}, "inside the dataset's repository"),
        ({"data_files": "/data/a.txt"}, "inside the dataset's repository"),
        ({"data_files": ["https://host.test/a.txt"]}, "inside the dataset's repository"),
        ({"name": "fi", "data_dir": "pt"}, "both choose the files"),
        ({"data_files": "a.txt", "split": "test"}, "Remove split"),
        ({"dataset": None, "files": "a.txt", "data_dir": "fi"}, "only to a Hub dataset"),
    ],
)
def test_settings_that_cannot_choose_files_are_refused(settings, words):
    with pytest.raises(VocabsmithError, match=words):
        validate(Corpus, {"dataset": "acme/any", **settings})


def test_columns_are_chosen_as_in_files(hub, call):
    table = parquet(translation=[{"en": "Hello", "fi": "Hei"}], Title=["A"])
    commit = hub.publish("acme/pairs", {"train.parquet": table})
    assert call("texts", commit, dataset="acme/pairs", column="translation.fi") == ["Hei"]
    assert call("texts", commit, dataset="acme/pairs", column="title") == ["A"]
    assert "one of: 'translation', 'Title'" in call("texts", commit, dataset="acme/pairs")


def test_configurations_are_listed(hub, call):
    files = {"README.md": TWO_CONFIGURATIONS, "fi.jsonl": jsonl("Hei"), "pt.jsonl": jsonl("Olá")}
    commit = hub.publish("acme/languages", files)
    assert call("texts", commit, dataset="acme/languages", name="pt") == ["Olá"]
    assert "Set `name` to one of: fi, pt" in call("texts", commit, dataset="acme/languages")
    assert "no configuration 'sv'" in call("texts", commit, dataset="acme/languages", name="sv")


def test_na_in_a_csv_dataset_stays_text(hub, call):
    commit = hub.publish("acme/table", {"train.csv": b"id,text\n1,NA\n2,null\n3,007\n4,\n"})
    assert call("texts", commit, dataset="acme/table") == ["NA", "null", "007"]


def test_chat_without_a_base_names_the_setting(hub, call):
    chat = jsonl([{"role": "user", "content": "Hi"}], column="messages")
    commit = hub.publish("acme/chat", {"train.jsonl": chat})
    assert "Set `content: messages`" in call("texts", commit, dataset="acme/chat")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"README.md": b"Soon."}, "`datasets` cannot read acme/broken"),
        ({"train.jsonl": b"{oops"}, "train.jsonl in the dataset acme/broken, line 1 is not valid"),
        ({"train.parquet": b"PAR1 broken"}, "train.parquet in the dataset acme/broken is damaged"),
    ],
)
def test_an_unreadable_dataset_gets_one_message(hub, call, files, words):
    assert words in call("texts", hub.publish("acme/broken", files), dataset="acme/broken")


def test_a_refusal_part_way_is_not_called_damage(hub, call, monkeypatch):
    commit = hub.publish("acme/locked", {"train.parquet": parquet(text=["a"])})
    answer = hub.answer

    def refuse_data(handler, request):
        if request.method == "GET" and request.path.endswith(".parquet"):
            return send(handler, 403)
        return answer(handler, request)

    monkeypatch.setattr(hub, "answer", refuse_data)
    assert "The Hub refused the dataset" in call("texts", commit, dataset="acme/locked")


def test_a_process_that_stops_early_exits_cleanly(hub, tmp_path):
    texts = [f"{number} words" * 20 for number in range(50_000)]
    commit = hub.publish("acme/large", {"train.parquet": parquet(text=texts)})
    call = Client(hub.environment(tmp_path), tmp_path)
    assert call("texts", commit, 1, dataset="acme/large")[0] == texts[0]
    call.finish()
