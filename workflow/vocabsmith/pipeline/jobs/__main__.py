"""Run one planned job: python -m vocabsmith.pipeline.jobs LOG < REQUEST

A local run has workers, which have imported the libraries already. So this file imports little.
"""

import json
import os
import signal
import socket
import sys

WORKERS = "VOCABSMITH_WORKERS"
"""The variable that has their socket's path."""


def main() -> int:
    log, request = sys.argv[1], json.load(sys.stdin)
    address = None if request["is_alone"] else os.environ.get(WORKERS)
    if address and (status := _ask_a_worker(address, log, request)) >= 0:
        return status
    from vocabsmith.pipeline.jobs.running import exit_at_once, run_job

    return exit_at_once(run_job(log, request))


def _ask_a_worker(address: str, log: str, request: object) -> int:
    """Have a worker run the job. Returns its exit status, or -1 if no worker took it."""
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(address):
            return -1
        # Ctrl-C has nothing to tidy up here.
        interrupting = signal.signal(signal.SIGINT, signal.SIG_DFL)
        connection.sendall(f"{json.dumps([log, request])}\n".encode())
        status = int(connection.makefile().readline() or 1)
        signal.signal(signal.SIGINT, interrupting)
        return status


if __name__ == "__main__":
    sys.exit(main())
