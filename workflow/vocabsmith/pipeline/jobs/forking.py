"""The parent of a local run's workers. It imports what most jobs need, and forks each from that."""

import gc
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import psutil

from vocabsmith.pipeline.jobs.running import exit_at_once, run_job, set_up_process

# A worker that has kept more than this ends, so that no job's memory counts against the next.
_KEPT_BYTES = 700 << 20


def fork_workers(requests: socket.socket) -> None:
    """Fork a worker for each request, which is the socket on which it is to take its jobs."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    set_up_process()
    # Whatever goes wrong here goes wrong in a job too, which can say so.
    with suppress(Exception):
        _load()
    workers = []
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as connection:
            if not (worker := os.fork()):
                requests.close()
                _work(connection)
            workers.append(worker)
    # None was waited for until now, so no other process can have taken its number.
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)


def _load() -> None:
    from vocabsmith.compiling import empty_table, slot_of

    for module in ("counting.jobs", "counting.scanning.scanner"):
        import_module(f"vocabsmith.{module}")
    # numba sets itself up in the first call.
    slot_of(empty_table(1), 0)
    gc.freeze()


def _work(connection: socket.socket) -> NoReturn:
    """Send the process's number. Then answer each job with its status, and whether to send more."""
    with suppress(ConnectionError):
        connection.sendall(f"{os.getpid()}\n".encode())
        for line in connection.makefile():
            status = run_job(*json.loads(line))
            sys.stdout.flush()
            if psutil.Process().memory_info().rss > _KEPT_BYTES:
                gc.collect()
            can_go_on = not status and psutil.Process().memory_info().rss <= _KEPT_BYTES
            connection.sendall(f"{json.dumps([status, can_go_on])}\n".encode())
    exit_at_once(0)


if __name__ == "__main__":
    fork_workers(socket.socket(fileno=int(sys.argv[1])))
    exit_at_once(0)
