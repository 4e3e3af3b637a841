"""The Hub's clients read their settings on import, so one subprocess makes all the calls."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from flaky_server import send
from stand_in_hub import TOKEN, StandInHub

CLIENT = """
import itertools, json, os, sys
from huggingface_hub import constants
from vocabsmith import hub
from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.hub_dataset import hub_documents

def texts(commit, batches=None, **settings):
    found = itertools.islice(hub_documents(Corpus(**settings), commit, None, ReadLog()), batches)
    return [text for batch in found for text in batch.texts.to_pylist()]

def resolve(*arguments, token="", offline=False):
    os.environ["HF_TOKEN"], constants.HF_HUB_OFFLINE = token, offline
    try:
        return vars(hub.resolve(*arguments))
    finally:
        os.environ["HF_TOKEN"], constants.HF_HUB_OFFLINE = "", False

def fetch(*arguments):
    return str(hub.fetch_files(*arguments))

for line in sys.stdin:
    name, arguments, options = json.loads(line)
    try:
        print(json.dumps(globals()[name](*arguments, **options)), flush=True)
    except hub.VocabsmithError as error:
        print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)
"""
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
    call.finish()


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
        ({"train.jsonl": b"{oops"}, "`datasets` cannot read acme/broken"),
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
