"""Run a job from its command line, and tell the user if it fails."""

import json
import os
import sys
import time
import traceback
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from vocabsmith import workarounds
from vocabsmith.errors import VocabsmithError, explain_os_error
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.messages import Messages, is_displayed
from vocabsmith.pipeline.store import Results


def run_job(arguments: list[str]) -> int:
    log, request = arguments[0], json.loads(arguments[1])
    results = Results(Path(request["results"]))
    job = msgspec.convert(request["job"], Job, dec_hook=lambda kind, value: kind(value))
    files = {name: list(map(Path, paths)) for name, paths in request["files"].items()}
    limit_libraries(is_heavy=job.is_heavy)
    # A full disk must not keep the job from saying that it is full.
    with suppress(OSError):
        Path(log).write_bytes(f"{job.title}\n".encode(errors="backslashreplace"))
        if is_displayed():
            # The display shows the log's last line, in place of a progress bar per job.
            with Path(log).open("ab") as shown:
                os.dup2(shown.fileno(), sys.stderr.fileno())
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
        is_verdict = job.rule in ("conclude", "require_pass")
        message = failure if is_verdict else f"{job.title} failed.\n{failure}"
        Messages(results).leave(job.key, message, is_failure=True)
    return 1 if failure else 0


@cache
def limit_libraries(*, is_heavy: bool) -> None:
    # Snakemake sets this to the job's threads.
    threads = os.environ["RAYON_NUM_THREADS"] = os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ["TOKENIZERS_PARALLELISM"] = str(threads != "1").lower()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    workarounds.collect_garbage_rarely()
    if not is_heavy:
        workarounds.hide_torch_and_pandas()
