"""A stand-in for the Hugging Face Hub on loopback, with datasets and models.

    with StandInHub() as hub:
        commit = hub.publish("acme/stories", {"train.jsonl": b'{"text": "Once"}\\n'})
        hub.publish("acme/model", files_in(folder), kind="model")
        subprocess.run([...], env=hub.environment(tmp_path / "hf"))

Publishing again moves the branch to a new commit; old commits stay. The Hub's clients read their
settings on import, hence the subprocess. `hub.requests` lists what was asked for, and while
`hub.outage` is a status code, every request gets it. Each request first takes the next of
`hub.faults`: a status code, or None for a good answer. While `hub.storage` is a FlakyServer, files
are served by a redirect to it, as large ones are. After the `with` block there is "no network".
"""

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs

from helpers.flaky_server import LoopbackServer, ranged, send

TOKEN = "hf_standInTokenThatOpensGatedRepositories"
_REVISION = "(refs/convert/parquet|[^/]+)"
_API = re.compile(rf"/api/(model|dataset)s/([^/]+/[^/]+)(?:/([\w-]+)(?:/{_REVISION}(?:/(.*))?)?)?")
_FILE = re.compile(rf"(?:/(dataset)s)?/([^/]+/[^/]+)/(resolve)/{_REVISION}/(.+)")


def files_in(folder):
    """A folder's files, as `publish` takes them."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _digest(content):
    return hashlib.sha1(content).hexdigest()


@dataclass
class _Repository:
    gated: bool
    commits: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)


class StandInHub(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.outage = None
        self.faults = []
        self.storage = None
        self._repositories = {}

    def publish(self, repo_id, files, *, kind="dataset", branch="main", gated=False, digits=40):
        """Make `files`, bytes by name, the content of a branch. Returns the commit."""
        repository = self._repositories.setdefault((kind, repo_id), _Repository(gated))
        listing = repr([(name, _digest(files[name])) for name in sorted(files)])
        commit = hashlib.sha256(listing.encode()).hexdigest()[:digits]
        repository.commits[commit] = dict(files)
        repository.branches[branch] = commit
        return commit

    def environment(self, home):
        """This process's environment, with the Hub's clients turned to the stand-in and `home`."""
        return {name: value for name, value in os.environ.items() if name[:3] != "HF_"} | {
            "HF_ENDPOINT": self.url(),
            "HF_HOME": str(home),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_XET": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }

    def downloads(self):
        """The names of the files whose content was asked for, in order."""
        matches = (_FILE.fullmatch(seen.path) for seen in self.requests if seen.method == "GET")
        return [match[5] for match in matches if match]

    def answer(self, handler, request):
        route = _API.fullmatch(request.path) or _FILE.fullmatch(request.path)
        if fault := self.faults.pop(0) if self.faults else None:
            return send(handler, fault, headers={"Retry-After": 7} if fault == 429 else {})
        if self.outage or not route:
            return send(handler, self.outage or 404)
        kind, repo_id, action, revision, path = route.groups()
        repository = self._repositories.get((kind or "model", repo_id))
        if repository is None:
            return _refuse(handler, 401, "RepoNotFound")
        commit = repository.branches.get(revision or "main", revision)
        if commit not in repository.commits:
            return _refuse(handler, 404, "RevisionNotFound")
        files = repository.commits[commit]
        if action == "resolve":
            if repository.gated and request.headers.get("authorization") != f"Bearer {TOKEN}":
                return _refuse(handler, 401, "GatedRepo")
            if self.storage and path in files:
                return self._redirect(handler, files[path], commit)
            return _send_file(handler, request, files.get(path), commit)
        if action == "tree":
            recursive = "recursive=true" in request.query.lower()
            entries = _tree(files, (path or "").strip("/"), recursive)
            return _send_json(handler, entries) if entries else _refuse(handler, 404)
        if action == "paths-info":
            form = handler.rfile.read(int(request.headers["Content-Length"])).decode()
            asked = json.loads(form)["paths"] if form[0] == "{" else parse_qs(form)["paths"]
            return _send_json(handler, [e for e in _tree(files, "", True) if e["path"] in asked])
        siblings = [{"rfilename": name, "size": len(files[name])} for name in files]
        gated = repository.gated and "manual"
        return _send_json(
            handler, {"id": repo_id, "sha": commit, "gated": gated, "siblings": siblings}
        )

    def _redirect(self, handler, content, commit):
        digest = _digest(content)
        self.storage.files[f"/{digest}"] = content
        linked = {"X-Repo-Commit": commit, "X-Linked-Etag": digest, "X-Linked-Size": len(content)}
        send(handler, 302, headers={"Location": self.storage.url(f"/{digest}"), **linked})


def _tree(files, folder, recursive):
    entries = {}
    for name, content in sorted(files.items()):
        parts = name.split("/")
        for depth in range(1, len(parts)):
            path = "/".join(parts[:depth])
            entries[path] = {"type": "directory", "path": path, "oid": "0" * 40}
        entries[name] = {
            "type": "file",
            "path": name,
            "size": len(content),
            "oid": _digest(content),
        }
    prefix = f"{folder}/" if folder else ""
    return [
        entry
        for path, entry in entries.items()
        if path.startswith(prefix) and (recursive or "/" not in path.removeprefix(prefix))
    ]


def _send_file(handler, request, content, commit):
    if content is None:
        return send(
            handler, 404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
        )
    status, body, headers = ranged(request, content)
    return send(
        handler, status, body, headers | {"X-Repo-Commit": commit, "ETag": f'"{_digest(content)}"'}
    )


def _send_json(handler, content):
    send(handler, 200, json.dumps(content).encode(), {"Content-Type": "application/json"})


def _refuse(handler, status, code="EntryNotFound"):
    send(handler, status, headers={"X-Error-Code": code})
