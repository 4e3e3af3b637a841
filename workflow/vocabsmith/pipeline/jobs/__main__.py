"""Run one planned job: python -m vocabsmith.pipeline.jobs RESULTS KEY --log FILE --NAME PATH...

A local run has workers, which have imported the libraries already. So this file imports little.
"""

import json
import os
import signal
import socket
import sys

WORKERS = "VOCABSMITH_WORKERS"


def main() -> int:
    arguments = [sys.argv[1], sys.stdin.read()]
    if (status := _ask_a_worker(arguments)) is not None:
        return status
    from vocabsmith import workarounds
    from vocabsmith.pipeline.jobs.running import run_job

    return workarounds.exit_at_once(run_job(arguments))


def _ask_a_worker(arguments: list[str]) -> int | None:
    """The job's exit status, or None if it needs a process of its own."""
    with socket.socket(socket.AF_UNIX) as connection:
        # A library's threads are settled when it is first used, and a worker has one.
        if os.environ.get("OMP_NUM_THREADS") != "1" or WORKERS not in os.environ:
            return None
        if connection.connect_ex(os.environ[WORKERS]):
            return None
        # Ctrl-C has nothing to tidy up here.
        interrupting = signal.signal(signal.SIGINT, signal.SIG_DFL)
        connection.sendall(f"{json.dumps([os.getcwd(), arguments])}\n".encode())  # noqa: PTH109
        status: int | None = json.loads(connection.makefile().readline() or "1")
        signal.signal(signal.SIGINT, interrupting)
        return status


if __name__ == "__main__":
    sys.exit(main())
