"""A file server on loopback that fails on request.

    with FlakyServer({"/books.txt": b"..."}, faults=["drop", 429]) as server:
        download(server.url("/books.txt"), ...)
        assert len(server.requests) == 3

Each request takes the next fault, until none is left. A fault is a status code, "hang" (no
answer), or one that strikes half-way through the body: "drop" (the connection is reset), "stall",
or "truncate" (it is closed politely). None is a good answer. `files` and `faults` may be changed
while the server runs. After the `with` block, its URLs refuse connections.
"""

import hashlib
import re
import socket
import struct
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: str
    headers: Message


class LoopbackServer:
    """Hands every request to `answer`, and keeps a list of them."""

    def __init__(self):
        self.requests = []
        self.closing = threading.Event()

    def __enter__(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address = urlsplit(self.path)
                request = Request(self.command, unquote(address.path), address.query, self.headers)
                owner.requests.append(request)
                owner.answer(self, request)

            do_HEAD = do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        # Clients hang up part-way, on purpose.
        self._server.handle_error = lambda *_: None
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path=""):
        return f"http://{self.address}{path}"

    def answer(self, handler, request):
        raise NotImplementedError


def send(handler, status, body=b"", headers=None, *, upto=None):
    handler.send_response(status)
    for name, value in {"Content-Length": len(body), **(headers or {})}.items():
        handler.send_header(name, str(value))
    handler.end_headers()
    if handler.command != "HEAD":
        handler.wfile.write(body[:upto])


def ranged(request, content):
    """The status, body and headers that answer a request's Range, if it has one."""
    asked = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
    if not asked:
        return 200, content, {}
    start = int(asked[1])
    if start >= len(content):
        return 416, b"", {"Content-Range": f"bytes */{len(content)}"}
    body = content[start : int(asked[2]) + 1 if asked[2] else None]
    return 206, body, {"Content-Range": f"bytes {start}-{start + len(body) - 1}/{len(content)}"}


class FlakyServer(LoopbackServer):
    def __init__(self, files, faults=(), *, ranges=True, etags=True, retry_after=1):
        super().__init__()
        self.files = dict(files)
        self.faults = list(faults)
        self.ranges = ranges
        self.etags = etags
        self.retry_after = retry_after

    def answer(self, handler, request):
        fault = self.faults.pop(0) if self.faults else None
        if fault == "hang":
            self.closing.wait()
        elif isinstance(fault, int):
            send(handler, fault, headers={"Retry-After": self.retry_after} if fault == 429 else {})
        elif request.path not in self.files:
            send(handler, 404)
        else:
            self._send_file(handler, request, fault)

    def _send_file(self, handler, request, fault):
        content = self.files[request.path]
        status, body, headers = ranged(request, content) if self.ranges else (200, content, {})
        if self.etags:
            headers["ETag"] = f'"{hashlib.sha256(content).hexdigest()[:16]}"'
        send(handler, status, body, headers, upto=len(body) // 2 if fault else None)
        if fault == "stall":
            self.closing.wait()
        elif fault == "drop":
            handler.connection.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            )
            handler.connection.close()
