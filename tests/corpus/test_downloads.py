import base64
import hashlib
import random
import time
import traceback
from email.utils import formatdate
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.flaky_server import FlakyServer
from helpers.stand_in_hub import TOKEN, StandInHub
from vocabsmith.corpus import downloads
from vocabsmith.corpus.downloads import download, file_name, redacted, remote_version
from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import Unreachable, token_for

CONTENT = random.Random(0).randbytes(200_000)
DIGEST = hashlib.sha256(CONTENT).hexdigest()
FILES = {"/a.txt": CONTENT}
GATED = "/datasets/acme/gated/resolve/main/a.txt"
SECRET = "s3cr3t"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(downloads, "CHECK_TIMEOUT_SECONDS", 0.5)


@pytest.fixture
def fetch(tmp_path):
    def fetch(url, sha256=None):
        digest = download(url, tmp_path / "whole", partial=tmp_path / "part", sha256=sha256)
        content = (tmp_path / "whole").read_bytes()
        assert digest == hashlib.sha256(content).hexdigest()
        return content

    return fetch


def interrupt(server, fetch):
    server.faults = ["truncate", *[500] * 5]
    with pytest.raises(Unreachable, match="in 6 tries: the server answered 500"):
        fetch(server.url("/a.txt"))


@pytest.mark.parametrize("fault", ["drop", "stall", "truncate", "hang", 429, 500])
@pytest.mark.parametrize("server_kind", [{}, {"ranges": False}, {"etags": False}])
def test_a_fault_is_survived(fetch, impatient, fault, server_kind):
    with FlakyServer(FILES, [fault], **server_kind) as server:
        assert fetch(server.url("/a.txt"), DIGEST) == CONTENT
    assert len(server.requests) >= 2


@pytest.mark.parametrize(("asked", "pause"), [(30, 30), (1, 2), (9999, 120), ("soon", 2)])
def test_pauses_grow_and_heed_the_server(fetch, pauses, asked, pause):
    with FlakyServer(FILES, [500, 429, 503, "truncate", 500], retry_after=asked) as server:
        fetch(server.url("/a.txt"))
    assert pauses == [1, pause, 4, 1, 2]


def test_the_server_may_name_a_date(fetch, pauses):
    date = formatdate(time.time() + 100, usegmt=True)
    for ask in (fetch, remote_version):
        with FlakyServer(FILES, [429], retry_after=date) as server:
            ask(server.url("/a.txt"))
    assert pauses == [pytest.approx(80, abs=20)] * 2


def test_a_download_that_keeps_advancing_is_not_given_up(fetch):
    with FlakyServer(FILES, ["truncate"] * 10) as server:
        assert fetch(server.url("/a.txt")) == CONTENT


def test_a_download_that_never_advances_is_given_up(fetch, tmp_path):
    server = FlakyServer(FILES, ["truncate"] * 10, ranges=False)
    with server, pytest.raises(Unreachable, match="6 tries"):
        fetch(server.url("/a.txt"))
    assert not (tmp_path / "whole").exists()


def test_a_later_run_resumes(fetch):
    with FlakyServer(FILES) as server:
        interrupt(server, fetch)
        assert fetch(server.url("/a.txt")) == CONTENT
    assert server.requests[-1].headers["Range"] == "bytes=99999-"


@pytest.mark.parametrize("etags", [True, False])
@pytest.mark.parametrize("changed", [CONTENT[::-1], b"short", b""], ids=len)
def test_a_changed_file_is_not_spliced(fetch, changed, etags):
    with FlakyServer(FILES, etags=etags) as server:
        interrupt(server, fetch)
        server.files["/a.txt"] = changed
        assert fetch(server.url("/a.txt")) == changed


def test_a_spoilt_partial_file_is_fetched_again(fetch, tmp_path):
    with FlakyServer(FILES) as server:
        interrupt(server, fetch)
        (tmp_path / "part").write_bytes(b"x" * 1000)
        assert fetch(server.url("/a.txt"), DIGEST) == CONTENT


def test_a_wrong_digest_leaves_no_file(fetch, tmp_path):
    with FlakyServer(FILES) as server, pytest.raises(VocabsmithError, match=DIGEST):
        fetch(server.url("/a.txt"), "0" * 64)
    assert not (tmp_path / "whole").exists() and not (tmp_path / "part").exists()


@pytest.mark.parametrize(("status", "words"), [(404, "not found"), (403, "was refused")])
def test_a_lasting_refusal_is_not_retried(fetch, status, words):
    for ask in (fetch, remote_version):
        with FlakyServer(FILES, [status]) as server, pytest.raises(VocabsmithError) as caught:
            ask(server.url("/a.txt"))
        assert words in str(caught.value) and not isinstance(caught.value, Unreachable)
        assert len(server.requests) == 1


@pytest.mark.parametrize("ranges", [True, False])
def test_the_version_follows_the_content(ranges):
    with FlakyServer(FILES | {"/empty": b""}, ranges=ranges) as server:
        first = remote_version(server.url("/a.txt"))
        assert first == remote_version(server.url("/a.txt")) and first.size == len(CONTENT)
        server.files["/a.txt"] = CONTENT[::-1]
        assert remote_version(server.url("/a.txt")).tag != first.tag
        assert remote_version(server.url("/empty")).size == 0


@pytest.mark.parametrize("fault", ["hang", 429, 503])
def test_a_passing_fault_makes_the_version_unreachable(impatient, fault):
    with FlakyServer(FILES, [fault]) as server, pytest.raises(Unreachable):
        remote_version(server.url("/a.txt"), patient=False)


def test_the_version_waits_for_a_busy_server_but_not_for_an_absent_one(pauses):
    with FlakyServer(FILES, [429, 503], retry_after=30) as server:
        assert remote_version(server.url("/a.txt")).size == len(CONTENT)
        assert pauses == [30, 2]
        server.faults = [503] * 6
        with pytest.raises(Unreachable, match="answered 503"):
            remote_version(server.url("/a.txt"))
    pauses.clear()
    with pytest.raises(Unreachable, match="no connection"):
        remote_version(server.url("/a.txt"))
    assert not pauses


@pytest.fixture
def hub(monkeypatch):
    with StandInHub() as hub:
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url())
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        hub.publish("acme/gated", {"a.txt": CONTENT}, gated=True)
        yield hub


def test_the_hubs_token_opens_a_gated_file_and_goes_nowhere_else(hub, fetch, tmp_path, capfd):
    with FlakyServer(FILES, [None, "truncate"]) as hub.storage:
        assert remote_version(hub.url(GATED)).size == len(CONTENT)
        assert fetch(hub.url(GATED)) == CONTENT
        assert fetch(hub.storage.url("/a.txt")) == CONTENT
    assert [seen.headers["Authorization"] for seen in hub.storage.requests] == [None] * 4
    assert not [path for path in tmp_path.iterdir() if TOKEN.encode() in path.read_bytes()]
    assert TOKEN not in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    "url",
    [
        "https://hub.test.other.test/a",
        "https://hub.test@other.test/a",
        "https://hub.test:8443/a",
        "http://hub.test/a",
        "https://other.test/https://hub.test/a",
    ],
)
def test_only_the_endpoint_counts_as_the_hub(monkeypatch, url):
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", "https://hub.test")
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert (token_for("https://HUB.test/a"), token_for(url)) == (TOKEN, None)


def test_a_token_may_be_withheld(hub, fetch, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    with pytest.raises(VocabsmithError, match="set HF_TOKEN"):
        fetch(hub.url(GATED))


def test_a_bad_token_is_not_quoted_and_locks_no_public_file(hub, fetch, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", SECRET)
    with pytest.raises(VocabsmithError, match="accept the terms") as caught:
        fetch(hub.url(GATED))
    assert SECRET not in str(caught.value)
    hub.publish("acme/open", {"a.txt": CONTENT})
    hub.faults = [401]
    assert fetch(hub.url("/datasets/acme/open/resolve/main/a.txt")) == CONTENT
    assert "Authorization" not in hub.requests[-1].headers


def test_secrets_reach_the_server_and_nothing_else(fetch, tmp_path, capfd, caplog):
    caplog.set_level("INFO")
    said = []

    def fail(ask, *arguments):
        with pytest.raises(VocabsmithError) as caught:
            ask(*arguments)
        error = caught.value
        said.extend(traceback.format_exception(error))
        while error := error.__context__:
            said.append(repr(error))

    with FlakyServer(FILES, [403, *["truncate"] * 6], ranges=False) as server:
        url = f"http://me:{SECRET}@{server.address}/a.txt?token={SECRET}"
        fail(fetch, url)
        fail(fetch, url)
        fail(fetch, url, "0" * 64)
    fail(fetch, url)
    fail(remote_version, url)
    sent = server.requests[0]
    assert sent.query == f"token={SECRET}"
    assert base64.b64decode(sent.headers["Authorization"][6:]).decode() == f"me:{SECRET}"
    said += [
        *capfd.readouterr(),
        caplog.text,
        *map(repr, map(type(tmp_path).read_bytes, tmp_path.iterdir())),
    ]
    assert server.url("/a.txt") in "".join(said) and SECRET not in "".join(said)


@pytest.mark.parametrize(
    ("url", "shown", "name"),
    [
        ("https://u:p@h.test/a/b.gz?sig=x#y", "https://h.test/a/b.gz", "b.gz"),
        ("https://h.test:8080/v@1/a%20b.TXT", "https://h.test:8080/v@1/a%20b.TXT", "a_b.TXT"),
        ("https://u:p/w#d@host.test/a.txt", "https://host.test/a.txt", "a.txt"),
        ("https://u:p@host.test/a.txt?m=x@y&key=k", "https://host.test/a.txt", "a.txt"),
        ("https://u:p@host.test/v@1/a.txt", "https://host.test/v@1/a.txt", "a.txt"),
        ("https://u:p/w@host.test/a.txt?m=x@y&key=k", "https://host.test/a.txt", "a.txt"),
        ("https://host.test/..%2F..%2F.x", "https://host.test/..%2F..%2F.x", "x"),
        ("https://host.test/%E4%B9%A6.csv", "https://host.test/%E4%B9%A6.csv", "_.csv"),
        ("https://host.test", "https://host.test", "download"),
    ],
)  # fmt: skip
def test_a_url_gets_a_safe_file_name(url, shown, name):
    assert (redacted(url), file_name(url)) == (shown, name)


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.text())
def test_no_password_or_query_survives(password, query):
    url = f"https://me:{quote(password, safe='@:')}@host.test/a.txt?{query}"
    assert redacted(url) == "https://host.test/a.txt"
