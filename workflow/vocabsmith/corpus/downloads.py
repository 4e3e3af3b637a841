"""Files at http(s) URLs. A URL can hold secrets, so only `redacted` ones reach a message."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import unquote

from vocabsmith.config.corpus import is_http
from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import LOG_IN, PASSING_STATUSES, Unreachable, is_on_hub, token_for
from vocabsmith.pipeline.store import sha256_of
from vocabsmith.progress import progress_bar

if TYPE_CHECKING:
    from requests import Response
    from tenacity import RetryCallState

CHECK_TIMEOUT_SECONDS = 10.0
TIMEOUT_SECONDS = 30.0
TRIES = 6
"""How many tries may fail in a row. One that gets further than any before restarts the count."""
_LONGEST_PAUSE_SECONDS = 120
# Those of S3, Google Cloud, CloudFront and Azure.
_SIGNATURE = re.compile(
    r"(?i)(x-(amz|goog)-[\w-]+|(aws|google)access\w*id|signature|expires|policy|key-pair-id|token"
    r"|sig|s[eprstv]|srt|spr|sip|sk[a-z]{1,3})="
)


@dataclass(frozen=True)
class RemoteVersion:
    tag: str
    """Changes when the file does, as far as its server tells."""
    size: int | None


class _PassingFault(Exception):
    """A failure that another try may not have."""


class _Busy(_PassingFault):
    """The server is there, and may have said how many seconds to wait."""

    def __init__(self, status: int, pause: float) -> None:
        super().__init__(f"the server answered {status}")
        self.pause = pause


def redacted(url: str) -> str:
    """Remove a URL's user, password and query."""
    scheme, separator, rest = url.partition("://")
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    # Azure's container@account is no login.
    host = authority.rpartition("@")[2] if is_http(url) or ":" in authority else authority
    rest = rest[len(authority) - len(host) :]
    if "@" in rest and re.search(r":(?!\d+$)[^\]]*$", host):
        # No port, so part of a password that has a bare /, ? or # in it.
        rest = rest.partition("@")[2]
    # In a bucket, these characters can be part of a name or a glob.
    query = r"[?#;]" if is_http(url) else r"\?\w+="
    return scheme + separator + re.split(query, rest, maxsplit=1)[0]


def unsigned(url: str) -> str:
    """Remove a URL's login and signature, which leaves what says which file it is."""
    query = url.partition("?")[2].split("&")
    return "?".join([redacted(url), *(part for part in query if not _SIGNATURE.match(part))])


def file_name(url: str) -> str:
    """Make a safe local name for a URL's file, which keeps its extensions."""
    path = redacted(url).partition("://")[2].partition("/")[2]
    name = unquote(path).rstrip("/").rpartition("/")[2]
    return re.sub(r"[^A-Za-z0-9._-]+", "_", name)[-100:].lstrip(".-") or "download"


def remote_version(url: str, *, patient: bool = True) -> RemoteVersion:
    """Ask the server for a file's version and size, by fetching one byte: signed URLs refuse HEAD.

    A `patient` call waits for a busy server. No call waits for one that it cannot connect to.
    """
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

    retrying = Retrying(
        retry=retry_if_exception_type(_Busy),
        stop=stop_after_attempt(TRIES if patient else 1),
        wait=lambda state: _pause(state, state.attempt_number - 1),
        reraise=True,
    )
    try:
        with retrying(_get, url, {"Range": "bytes=0-0"}, CHECK_TIMEOUT_SECONDS) as response:
            size = _total_size(response)
            stamp = response.headers.get("ETag") or response.headers.get("Last-Modified") or ""
            return RemoteVersion(f"{stamp} {'' if size is None else size}".strip(), size)
    except _PassingFault as fault:
        raise Unreachable(
            f"{redacted(url)} cannot be reached: {fault}. Check the network, then run again."
        ) from None


def _pause(state: "RetryCallState", setbacks: int) -> float:
    fault = state.outcome and state.outcome.exception()
    return max(2.0**setbacks, fault.pause if isinstance(fault, _Busy) else 0)


def download(url: str, target: Path, *, partial: Path, sha256: str | None) -> str:
    """Put the whole file at `target` and return its SHA-256. `partial` lets a later run resume."""
    with locked(partial) as record:
        resumed = partial.exists()
        digest = _fetch(url, partial, record)
        if sha256 and digest != sha256.lower() and resumed:
            # The fault may lie in what an earlier run left.
            partial.unlink()
            digest = _fetch(url, partial, record)
        if sha256 and digest != sha256.lower():
            partial.unlink()
            raise changed_download(redacted(url), digest, sha256)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(partial, target)
    return digest


def changed_download(label: str, found: str, expected: str | None) -> VocabsmithError:
    return VocabsmithError(
        f"{label} has the SHA-256 {found}, but the config says {expected}. "
        "If the file was meant to change, update `sha256`, or its line in `pins`."
    )


@contextmanager
def locked(partial: Path) -> Iterator[IO[str]]:
    """Open and lock the file that says which version `partial` is the start of."""
    import fcntl

    partial.parent.mkdir(parents=True, exist_ok=True)
    with partial.with_name(f"{partial.name}.version").open("a+", errors="replace") as record:
        # A killed run's job may still be writing. Some cluster file systems have no locks.
        with suppress(OSError):
            fcntl.flock(record, fcntl.LOCK_EX)
        yield record


def _fetch(url: str, partial: Path, record: IO[str]) -> str:
    """Download into `partial`, trying again after passing faults. Returns its SHA-256."""
    from tenacity import Retrying, retry_if_exception_type

    sizes: list[int] = []

    def setbacks() -> int:
        return len(sizes) - 1 - sizes.index(max(sizes))

    try:
        for attempt in Retrying(
            retry=retry_if_exception_type(_PassingFault),
            after=lambda _: sizes.append(partial.stat().st_size),
            stop=lambda _: setbacks() + 1 == TRIES,
            wait=lambda state: _pause(state, setbacks()),
            reraise=True,
        ):
            with attempt, partial.open("ab") as file:
                _transfer(url, file, record)
    except _PassingFault as fault:
        raise Unreachable(
            f"{redacted(url)} could not be downloaded in {TRIES} tries: {fault}. "
            "Check the network, then run again; the download resumes if it can."
        ) from None
    return sha256_of(partial)


def _transfer(url: str, file: IO[bytes], record: IO[str]) -> None:
    """Make one request, which resumes `file` if the server's version is the recorded one."""
    record.seek(0)
    known = record.read()
    # Asking again for the last byte keeps the range valid when the file is already whole.
    start = max(0, file.tell() - 1) if known else 0
    with _get(url, {"Range": f"bytes={start}-"} if start else {}, TIMEOUT_SECONDS) as response:
        total, version = _total_size(response), _version(url, response)
        if response.status_code == 200:
            start = 0
        elif version != known or not response.headers.get("Content-Range", "").startswith(
            f"bytes {start}-"
        ):
            file.truncate(0)
            raise _PassingFault("the file changed during the download")
        file.truncate(start)
        record.truncate(0)
        record.write(version)
        record.flush()
        received = start
        with progress_bar(f"Downloading {file_name(url)}", total=total) as bar:
            bar.update(start)
            while block := _receive(response):
                received += file.write(block)
                bar.update(len(block))
        if total is not None and received != total:
            raise _PassingFault(f"the server sent {received:,} of {total:,} bytes")


def _version(url: str, response: "Response") -> str:
    """Hash what must stay the same for a download to resume. Empty if the server gives no proof."""
    etag = response.headers.get("ETag", "W/")
    stamp = response.headers.get("Last-Modified") if etag.startswith("W/") else etag
    identity = f"{redacted(url)} {stamp} {_total_size(response)}"
    return hashlib.sha256(identity.encode()).hexdigest() if stamp else ""


def _total_size(response: "Response") -> int | None:
    header = "Content-Length" if response.status_code == 200 else "Content-Range"
    size = response.headers.get(header, "").rpartition("/")[2]
    return int(size) if size.isdecimal() else None


def _receive(response: "Response") -> bytes:
    from urllib3.exceptions import HTTPError, ReadTimeoutError

    try:
        return response.raw.read1(1 << 20, decode_content=False)
    except (HTTPError, OSError) as error:
        stalled = isinstance(error, ReadTimeoutError)
    raise _PassingFault("the server stalled" if stalled else "the connection broke")


def _get(url: str, headers: dict[str, str], timeout: float) -> "Response":
    import requests

    headers = {"Accept-Encoding": "identity", **headers}
    # requests drops this header when a redirect leaves the host.
    login = {"Authorization": f"Bearer {token}"} if (token := token_for(url)) else {}
    try:
        response = requests.get(url, headers=headers | login, timeout=timeout, stream=True)
        if login and response.status_code == 401:
            # An expired token must not lock a public file.
            response.close()
            response = requests.get(url, headers=headers, timeout=timeout, stream=True)
    except (requests.RequestException, ValueError) as error:
        # The library's message quotes the URL, so not even a chained exception may carry it.
        failure = _failure(url, error)
    else:
        status = response.status_code
        if status in (200, 206) or (status == 416 and "Range" in headers):
            return response
        response.close()
        failure = _refusal(url, response)
    raise failure


def _failure(url: str, error: Exception) -> Exception:
    import requests

    if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE" in str(error):
        return VocabsmithError(
            f"{redacted(url)} has a certificate that cannot be verified. If a proxy signs it, "
            "set REQUESTS_CA_BUNDLE to the proxy's certificate."
        )
    if isinstance(error, ValueError | requests.TooManyRedirects):
        return VocabsmithError(
            f"{redacted(url)} is not a URL that leads to a file ({type(error).__name__}). "
            "Check `files`, and percent-encode any symbols in a password."
        )
    timed_out = isinstance(error, requests.Timeout)
    return _PassingFault("the server did not answer in time" if timed_out else "no connection")


def _refusal(url: str, response: "Response") -> Exception:
    from urllib3 import Retry, exceptions

    status, pause = response.status_code, 0.0
    if status in PASSING_STATUSES:
        with suppress(exceptions.InvalidHeader):
            pause = min(Retry().get_retry_after(response.raw) or 0, _LONGEST_PAUSE_SECONDS)
        return _Busy(status, pause)
    if status in (401, 403) and is_on_hub(url):
        return VocabsmithError(
            f"{redacted(url)} was refused (status {status}). Check its spelling. If it is gated, "
            f"accept the terms on its Hub page; if it is gated or private, {LOG_IN}."
        )
    if status in (401, 403):
        return VocabsmithError(
            f"{redacted(url)} was refused (status {status}). Check the password or token in the "
            "URL, and that it has not expired."
        )
    return VocabsmithError(f"{redacted(url)} was not found (status {status}). Check `files`.")


def url_variable(source: str) -> str:
    """Name the environment variable that hands a URL to its job. No file may hold a password."""
    return f"VOCABSMITH_URL_{source}"


def handed_url(source: str) -> str:
    if (url := os.environ.get(url_variable(source))) is None:
        raise VocabsmithError("Downloads run on the submitting host. Keep their rule local.")
    return url


def download_file(
    source: str, name: str, expected: str | None, partial: Path, folder: Path, sha256: Path
) -> None:
    """Download the URL that `url_variable` holds into `folder`, and record its SHA-256."""
    sha256.write_text(download(handed_url(source), folder / name, partial=partial, sha256=expected))
