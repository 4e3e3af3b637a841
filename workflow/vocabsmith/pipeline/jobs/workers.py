"""Processes that run one job after another, so that a local run imports each library once.

A rule's command is the same with or without them. It hands its job over on a private socket.
"""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vocabsmith.pipeline.jobs.__main__ import WORKERS


class _Parent:
    """The process that workers are forked from. They end when it is closed."""

    def __init__(self) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "vocabsmith.pipeline.jobs.forking"]
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OMP_NUM_THREADS": "1"},
            )

    def fork(self) -> "_Worker":
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [b"\n"], [theirs.fileno()])
        return _Worker(ours, int(ours.makefile().readline()))

    def close(self) -> None:
        self._requests.close()
        self._process.wait()


@dataclass(frozen=True)
class _Worker:
    connection: socket.socket
    process: int

    def has_ended(self) -> bool:
        """Whether an idle worker has ended, which alone makes its socket readable."""
        return bool(_readable(self.connection, timeout=0))

    def stop(self) -> None:
        with self.connection, suppress(OSError):
            os.kill(self.process, signal.SIGKILL)
            self.connection.makefile().read()


def _readable(*connections: socket.socket, timeout: int | None = None) -> dict[int, int]:
    """Wait until any of them can be read. The keys are the descriptors of those that can."""
    watched = select.poll()
    for connection in connections:
        watched.register(connection, select.POLLIN)
    return dict(watched.poll(timeout))


class Workers:
    """Listens for jobs, and gives each to an idle worker or a new one."""

    def __init__(self) -> None:
        self._parent = _Parent()
        self._idle: list[_Worker] = []
        self._folder = Path(tempfile.mkdtemp(prefix="vocabsmith-"))
        self._listener = socket.socket(socket.AF_UNIX)
        # A socket's path has to be short. Without one, each job runs in a process of its own.
        with suppress(OSError):
            self._listener.bind(address := str(self._folder / "workers"))
            self._listener.listen(socket.SOMAXCONN)
            os.environ[WORKERS] = address
            threading.Thread(target=self._listen, daemon=True).start()

    def close(self) -> None:
        os.environ.pop(WORKERS, None)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._parent.close()

    def _listen(self) -> None:
        while True:
            threading.Thread(
                target=self._serve, args=self._listener.accept()[:1], daemon=True
            ).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            status = self._run(client.makefile("rb").readline(), client)
            client.sendall(f"{status}\n".encode())

    def _take(self) -> _Worker | None:
        """An idle worker or a new one. The one used last has most of what a job needs."""
        with suppress(IndexError):
            while (worker := self._idle.pop()).has_ended():
                worker.stop()
            return worker
        with suppress(OSError, ValueError):
            return self._parent.fork()
        return None

    def _run(self, request: bytes, client: socket.socket) -> int:
        """Run a job in a worker. Returns its exit status, or -1 if no worker can be had."""
        if (worker := self._take()) is None:
            return -1
        status, can_go_on = 1, False
        with suppress(OSError, ValueError):
            worker.connection.sendall(request)
            # The client sends no more, so it is readable only once killed. Its job must stop too.
            if client.fileno() not in _readable(worker.connection, client):
                status, can_go_on = json.loads(worker.connection.makefile().readline())
        if can_go_on:
            self._idle.append(worker)
        else:
            worker.stop()
        return status
