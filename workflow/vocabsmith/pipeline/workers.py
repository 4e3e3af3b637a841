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
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vocabsmith.pipeline.job import Job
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
        """For an idle one, which has nothing else to say."""
        return bool(_stirring(self.connection, timeout=0))

    def stop(self) -> None:
        with self.connection, suppress(OSError):
            os.kill(self.process, signal.SIGKILL)
            self.connection.makefile().read()


def _stirring(*connections: socket.socket, timeout: int | None = None) -> dict[int, int]:
    watched = select.poll()
    for connection in connections:
        watched.register(connection, select.POLLIN)
    return dict(watched.poll(timeout))


class Workers:
    def __init__(self, jobs: Mapping[str, Job]) -> None:
        self._jobs = jobs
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
        with client, suppress(OSError, ValueError):
            folder, arguments = json.loads(client.makefile().readline())
            job = self._jobs.get(json.loads(arguments[1])["job"]["key"])
            # Workers hide torch and pandas, and paths start at their folder. On macOS, looking up
            # a host or a proxy can crash a forked process.
            is_theirs = job and not (job.is_heavy or job.downloads) and Path(folder) == Path.cwd()
            status = self._run(arguments, client) if is_theirs else None
            client.sendall(f"{json.dumps(status)}\n".encode())

    def _take(self) -> _Worker | None:
        """The one that was used last has most of what the next job needs."""
        with suppress(IndexError):
            while (worker := self._idle.pop()).has_ended():
                worker.stop()
            return worker
        with suppress(OSError, ValueError):
            return self._parent.fork()
        return None

    def _run(self, arguments: list[str], client: socket.socket) -> int | None:
        if (worker := self._take()) is None:
            return None
        status, can_go_on = 1, False
        with suppress(OSError, ValueError):
            worker.connection.sendall(f"{json.dumps(arguments)}\n".encode())
            # The client says no more. If it stirs, it was killed, and its job has to stop too.
            if client.fileno() not in _stirring(worker.connection, client):
                status, can_go_on = json.loads(worker.connection.makefile().readline())
        if can_go_on:
            self._idle.append(worker)
        else:
            worker.stop()
        return status
