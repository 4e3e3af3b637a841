"""Processes that run one job after another, so that a local run imports each library once.

A rule's command is the same with or without them. It hands its job over on a private socket.
"""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vocabsmith.cache.job import Job
from vocabsmith.pipeline.jobs.__main__ import WORKERS


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "vocabsmith.pipeline.jobs.running"]
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OMP_NUM_THREADS": "1"},
            )

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.connection.close()


class Workers:
    def __init__(self, jobs: Mapping[str, Job]) -> None:
        self._jobs = jobs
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
        while self._idle:
            self._idle.pop().stop()

    def _listen(self) -> None:
        while True:
            threading.Thread(
                target=self._serve, args=self._listener.accept()[:1], daemon=True
            ).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError, ValueError):
            folder, arguments = json.loads(client.makefile().readline())
            job = self._jobs.get(arguments[1])
            # Workers hide torch and pandas, and paths start at their folder.
            is_theirs = job and not job.is_heavy and Path(folder) == Path.cwd()
            status = self._run(arguments, client) if is_theirs else None
            client.sendall(f"{json.dumps(status)}\n".encode())

    def _take(self) -> _Worker:
        """The one that was used last has most of what the next job needs."""
        with suppress(IndexError):
            while not (worker := self._idle.pop()).is_alive():
                worker.stop()
            return worker
        return _Worker()

    def _run(self, arguments: list[str], client: socket.socket) -> int:
        worker = self._take()
        status, can_go_on = 1, False
        with suppress(OSError, ValueError):
            worker.connection.sendall(f"{json.dumps(arguments)}\n".encode())
            # The client says no more. If it stirs, it was killed, and its job has to stop too.
            watched = select.poll()
            for connection in (worker.connection, client):
                watched.register(connection, select.POLLIN)
            if client.fileno() not in dict(watched.poll()):
                status, can_go_on = json.loads(worker.connection.makefile().readline())
        if can_go_on:
            self._idle.append(worker)
        else:
            worker.stop()
        return status
