"""Files at any other URL that fsspec knows, such as s3://. It finds the credentials itself."""

import errno
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename
from typing import Any

from vocabsmith.corpus.downloads import changed_download, handed_url, locked, redacted
from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import Unreachable
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.store import digest, sha256_of
from vocabsmith.progress import progress_bar
from vocabsmith.reading.names import describes_corpus, is_corpus_file, is_hidden

# What stores call an object's version. The first ones follow its content, the last ones its time.
_VERSION_KEYS = (
    "etag",
    "md5hash",
    "blob_id",
    "versionid",
    "generation",
    "mtime",
    "modify",
    "created",
)
_BLOCK_BYTES = 16 << 20


@dataclass(frozen=True)
class BucketListing:
    objects: list[tuple[str, str, int]]
    """Each one's path in its file system, its version and its size, in the order of the paths."""


def list_objects(url: str) -> BucketListing:
    """Find the objects that a name, a glob or a folder stands for, as for local files."""
    with _opened(url) as (store, path):
        found = {path: store.info(path)} if store.isfile(path) else dict(_search(store, path))
        for name in (name for name in found if name.endswith("/state.json")):
            if store.exists(name.replace("state.json", "dataset_info.json")):
                raise VocabsmithError(
                    f"{redacted(url)} holds a dataset that save_to_disk wrote. Name the files of "
                    "one split, as in s3://name/dataset/train/*.arrow."
                )
        if not found:
            # A search hides that the bucket is missing or closed.
            store.ls(path[: path.find("/", 1)] if "/" in path[1:] else path)
            raise VocabsmithError(f"{redacted(url)} matches no file of text. Check `files`.")
    return BucketListing(
        [(name, _version(found[name]), found[name]["size"]) for name in sorted(found)]
    )


def object_url(url: str, path: str) -> str:
    """Return the URL of one of the objects that `url` stands for, without any secret."""
    scheme, _, rest = redacted(url).partition("://")
    # A server's paths start with a slash, and a bucket's with its name.
    return f"{scheme}://{rest.partition('/')[0] if path.startswith('/') else ''}{path}"


def download_object(
    source: str,
    name: str,
    expected: str | None,
    plain_url: str | None,
    path: str,
    version: str,
    partial: Path,
    folder: Path,
    sha256: Path,
) -> None:
    """Download one version of an object into `folder`, going on from any `partial` copy of it.

    `plain_url` is the URL that found it, unless that has a secret.
    """
    url = plain_url or handed_url(source)
    label, partial = object_url(url, path), partial.with_name(digest(version))
    with locked(partial), _opened(url) as (store, _), partial.open("ab") as file:
        size = store.info(path)["size"]
        with progress_bar(f"Downloading {name}", total=size) as bar:
            bar.update(file.tell())
            while (start := file.tell()) < size:
                block = store.cat_file(path, start=start, end=min(start + _BLOCK_BYTES, size))
                if not block:
                    break
                bar.update(file.write(block))
        store.invalidate_cache()
        if _version(store.info(path)) != version or file.tell() != size:
            partial.unlink()
            raise VocabsmithError(f"{label} changed after the run began. Run again.")
    sha256.write_text(found := sha256_of(partial))
    if expected not in (None, found):
        partial.unlink()
        raise changed_download(label, found, expected)
    folder.mkdir()
    shutil.move(partial, folder / name)


def _search(store: Any, pattern: str) -> Iterator[tuple[str, Json]]:
    """Yield the files that a glob matches, and the files of text in each folder that it does."""
    is_glob, named = re.search(r"[*?[]", pattern), pattern.split("/")
    matches = store.glob(pattern, detail=True) if is_glob else {pattern: {"type": "directory"}}
    takes_any = named[-1] in ("*", "**")
    for match, info in matches.items():
        if info["type"] != "directory":
            found = {} if takes_any and describes_corpus(basename(match)) else {match: info}
        else:
            inside = {} if takes_any and "**" in named else store.find(match, detail=True)
            found = {name: one for name, one in inside.items() if is_corpus_file(basename(name))}
        for name, one in found.items():
            if one["size"] and not any(is_hidden(p) and p not in named for p in name.split("/")):
                yield name, one


def _version(info: Json) -> str:
    told = {key.lower(): value for key, value in info.items()}
    # Some servers quote an ETag in one answer and not in another.
    tag = str(next(filter(None, map(told.get, _VERSION_KEYS)), "")).strip('"')
    return f"{tag} {info['size']}"


@contextmanager
def _opened(url: str) -> Iterator[tuple[Any, str]]:
    """Open a URL's file system, and explain what goes wrong with it."""
    import fsspec

    label, scheme = redacted(url), url.partition("://")[0]
    if "::" in url:
        raise VocabsmithError("`files` takes no chain of URLs. Name the archive itself.")
    try:
        fsspec.get_filesystem_class(scheme)
    except ImportError as error:
        fix = 'Run `pip install ".[s3]"` in the checkout' if scheme.startswith("s3") else error
        raise VocabsmithError(
            f"{scheme}:// needs a library that is not installed. {fix}."
        ) from None
    except ValueError:
        raise VocabsmithError(f"`files` cannot read {scheme}:// addresses. Check it.") from None
    # The libraries share no type of error, and their messages may quote a credential.
    try:
        store, path = fsspec.url_to_fs(url)
        store.invalidate_cache()
        yield store, path
        return
    except VocabsmithError:
        raise
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        kind = type(error).__name__
    if kind == "FileNotFoundError":
        raise VocabsmithError(f"{label} does not exist. Check `files`.") from None
    if re.search("Permission|Credential|Auth|Token|Profile|error_perm", kind):
        raise VocabsmithError(
            f"{label} was refused ({kind}). Check the credentials in your environment, such as "
            "AWS_PROFILE. For a public S3 bucket, set FSSPEC_S3_ANON=true."
        ) from None
    raise Unreachable(
        f"{label} cannot be read ({kind}). Check the network and any endpoint that you set, then "
        "run again; a download resumes."
    ) from None
