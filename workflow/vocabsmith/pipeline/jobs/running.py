"""Run a job in this process, and tell the user if it fails."""

import gc
import os
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import msgspec

from vocabsmith.errors import VocabsmithError, explain_os_error
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.jobs.messages import Messages
from vocabsmith.pipeline.store import Results


def run_job(log: str, request: Json) -> int:
    """Run the job that a rule asks for, with its errors and progress in `log`. Returns 0 or 1."""
    results = Results(Path(request["results"]))
    job = msgspec.convert(request["job"], Job, dec_hook=lambda kind, value: kind(value))
    files = {name: list(map(Path, paths)) for name, paths in request["files"].items()}
    set_up_process()
    # A full disk must not keep the job from saying that it is full.
    with suppress(OSError), Path(log).open("w", errors="backslashreplace") as file:
        print(job.title, file=file, flush=True)
        os.dup2(file.fileno(), sys.stderr.fileno())
    started, failure, details = time.monotonic(), None, ""
    try:
        job.clear(results)
        if note := job.run(results, files):
            Messages(results).leave(job.key, note)
    except VocabsmithError as error:
        failure = str(error)
    except OSError as error:
        failure = explain_os_error(error, results.root)
    except MemoryError:
        failure = "The job ran out of memory. Give it more, or run fewer jobs at once."
    except Exception as error:
        details = traceback.format_exc()
        failure = f"This is a bug in vocabsmith: {error!r}. The traceback is in {log}."
    with suppress(OSError), Path(log).open("a", errors="backslashreplace") as file:
        print(details + (failure or f"Took {time.monotonic() - started:.1f} s."), file=file)
    if failure:
        message = failure if job.is_verdict else f"{job.title} failed.\n{failure}"
        Messages(results).leave(job.key, message, is_failure=True)
    return 1 if failure else 0


def set_up_process() -> None:
    """Hold the libraries to the job's threads, before any of them is imported."""
    # Snakemake sets this to the job's threads.
    threads = os.environ["RAYON_NUM_THREADS"] = os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ["TOKENIZERS_PARALLELISM"] = str(threads != "1").lower()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # A job makes millions of lasting objects, with hardly any cycles to find.
    gc.set_threshold(2_000_000)


def exit_at_once(status: int) -> NoReturn:
    """End the process without freeing its objects, which is slow, and can hang in `datasets`."""
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)
