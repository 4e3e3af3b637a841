"""The Hugging Face Hub: revisions resolved to commits, files fetched, failures explained."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from vocabsmith.errors import VocabsmithError
from vocabsmith.pipeline.store import write_atomically
from vocabsmith.progress import patient_bar

TIMEOUT_SECONDS = 10.0
PASSING_STATUSES = frozenset({408, 425, 429, *range(500, 600)})
_RESTARTS = 3
_DATA_MARKS = (".parquet", ".arrow", ".json", ".csv", ".tsv", ".txt", ".zip", ".tar", ".gz", ".zst")
LOG_IN = "log in with `hf auth login` or set HF_TOKEN"

RepoType = Literal["model", "dataset"]
_Result = TypeVar("_Result")


class Unreachable(VocabsmithError):
    """Raised without a network, or for a server's fault that may pass. The cache is still good."""


@dataclass(frozen=True)
class Repository:
    commit: str
    files: list[str]
    size: int | None
    """Bytes in a dataset's data files, of all its splits, where the Hub tells."""


def is_commit(revision: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", revision) is not None


def is_on_hub(url: str) -> bool:
    """Whether a URL is below the Hub's endpoint, the only place that may see the Hub's token."""
    from huggingface_hub import constants

    return url.lower().startswith(f"{constants.ENDPOINT.lower()}/")


def token_for(url: str) -> str | None:
    from huggingface_hub import constants

    if not is_on_hub(url) or constants.HF_HUB_DISABLE_IMPLICIT_TOKEN:
        return None
    from huggingface_hub import get_token

    return get_token()


def resolve(
    repo_id: str, revision: str, repo_type: RepoType, *, patient: bool = True
) -> Repository:
    """Ask the Hub what a branch, tag or commit holds now.

    A `patient` call waits for a busy Hub. No call waits for a Hub that it cannot connect to.
    """
    ask = partial(_ask, repo_id, revision, repo_type)
    with explained(repo_id, revision, repo_type):
        repository = retried(ask) if patient else ask()
    if repo_type == "model" and not is_commit(revision):
        # The client notes this itself only when it is asked for a branch, and we ask for commits.
        with suppress(OSError):  # A shared cache may be read-only.
            write_atomically(_cache_folder(repo_id) / "refs" / revision, repository.commit)
    return repository


def _ask(repo_id: str, revision: str, repo_type: RepoType) -> Repository:
    from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url

    info = HfApi().repo_info(
        repo_id,
        revision=revision,
        repo_type=repo_type,
        timeout=TIMEOUT_SECONDS,
        files_metadata=repo_type == "dataset",
    )
    if not info.sha:
        raise Unreachable(f"The Hub named no commit for {repo_id}. Check HF_ENDPOINT.")
    sizes = {file.rfilename: file.size for file in getattr(info, "siblings", None) or []}
    data = data_file_names(list(sizes))
    if getattr(info, "gated", False) and data:
        # Anyone may list a gated repository. Only asking for a file shows who may read it.
        url = hf_hub_url(repo_id, data[0], repo_type=repo_type, revision=info.sha)
        get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS)
    return Repository(info.sha, sorted(sizes), sum(sizes[name] or 0 for name in data) or None)


def data_file_names(names: list[str]) -> list[str]:
    return [name for name in names if any(mark in name.lower() for mark in _DATA_MARKS)]


def retried(call: Callable[[], _Result]) -> _Result:
    """Make a call, and make it again once a busy Hub answers.

    The client retries only some of its requests, so the one that failed is handed to its back-off,
    which knows the Hub's rate limit headers.
    """
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils import http_stream_backoff  # type: ignore[attr-defined]

    for _ in range(_RESTARTS):
        try:
            return call()
        except HfHubHTTPError as error:
            request = error.response.request
            is_busy = error.response.status_code in PASSING_STATUSES
            # The back-off logs its URL, and one that the Hub redirects to is signed.
            if not (is_busy and request.method in ("GET", "HEAD") and is_on_hub(str(request.url))):
                raise
        with http_stream_backoff(
            "HEAD" if request.method == "HEAD" else "GET",
            str(request.url),
            headers=request.headers,
            timeout=TIMEOUT_SECONDS,
            retry_on_exceptions=(),
            retry_on_status_codes=tuple(PASSING_STATUSES),
        ):
            pass
    return call()


def cached_model(repo_id: str, revision: str) -> Repository | None:
    """Look a model up in Hugging Face's own cache, whichever library fetched it."""
    from huggingface_hub import HfApi, errors

    try:
        commit = (
            HfApi().resolve_revision(repo_id, revision=revision, local_files_only=True).resolved
        )
    except (errors.RevisionResolutionError, errors.HFValidationError):
        return None
    folder = _cache_folder(repo_id) / "snapshots" / commit
    names = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
    return Repository(commit, sorted(names), None) if names else None


def fetch_files(repo_id: str, commit: str, names: list[str]) -> Path:
    """Fetch those of a model's files that are not cached, and return their cache folder."""
    from huggingface_hub import hf_hub_download

    with explained(repo_id, commit, "model"):
        folder = _cache_folder(repo_id) / "snapshots" / commit
        if missing := [name for name in names if not (folder / name).is_file()]:
            # Without a network this fails at once, where a download would keep trying.
            if absent := sorted(set(missing) - set(resolve(repo_id, commit, "model").files)):
                raise VocabsmithError(
                    f"The Hub model {repo_id} has no {absent[0]} at {commit}. "
                    "Check that it is the right repository."
                )
            fetch = partial(hf_hub_download, repo_id, revision=commit, tqdm_class=patient_bar())
            for name in missing:
                retried(partial(fetch, name))
    return folder


def _cache_folder(repo_id: str) -> Path:
    from huggingface_hub import constants
    from huggingface_hub.file_download import repo_folder_name

    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repo_id, repo_type="model"))


@contextmanager
def explained(repo_id: str, revision: str, repo_type: RepoType) -> Iterator[None]:
    """Turn the Hub client's failures into messages. Its own text can hold signed URLs."""
    try:
        yield
    except VocabsmithError:
        raise
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:
            if explanation := _explanation(cause, f"{repo_type} {repo_id}", revision):
                raise explanation from None
            cause = cause.__cause__
        raise


def _explanation(error: BaseException, what: str, revision: str) -> VocabsmithError | None:
    from json import JSONDecodeError

    from huggingface_hub import errors

    if isinstance(error, errors.HFValidationError):
        return VocabsmithError(f"The {what} is not a Hub id. Write it as owner/name.")
    if isinstance(error, errors.GatedRepoError):
        return VocabsmithError(
            f"The {what} is gated. Accept its terms on its Hub page, then {LOG_IN}."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return VocabsmithError(
            f"The {what} has no revision {revision!r}. Set `revision` to a branch, tag or commit."
        )
    if isinstance(error, errors.OfflineModeIsEnabled):
        return Unreachable(f"The {what} is needed from the Hub. Unset HF_HUB_OFFLINE to fetch it.")
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        if status in PASSING_STATUSES:
            return Unreachable(f"The Hub answered {status} for the {what}. Try again later.")
        if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
            return VocabsmithError(
                f"The {what} was not found on the Hub. Check its spelling; "
                f"if it is private, {LOG_IN}."
            )
        return VocabsmithError(
            f"The Hub refused the {what} (status {status}). Check its spelling, and that your "
            f"token is valid and may read it: {LOG_IN}."
        )
    # By name, since the client's HTTP library is its own business.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & {"TransportError", "ConnectionError", "TimeoutError", "FileMetadataError"} or (
        isinstance(error, JSONDecodeError) and error.doc.lstrip().startswith("<")
    ):
        return Unreachable(
            f"The Hub cannot be reached for the {what} ({type(error).__name__}). "
            "Check the network, any proxy and HF_ENDPOINT, then run again."
        )
    return None


def download_model(repository: str, commit: str, names: list[str], model: Path) -> None:
    """Copy a model's files from the Hub, or its cache, into the folder `model`."""
    folder = fetch_files(repository, commit, names)
    for name in names:
        (model / name).parent.mkdir(parents=True, exist_ok=True)
        # A link would let damage to either copy reach the other, and the rebuilt one too.
        shutil.copyfile(folder / name, model / name)
