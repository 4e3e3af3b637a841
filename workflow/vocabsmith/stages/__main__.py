"""Run one planned job: python -m vocabsmith.stages RESULTS KEY --log FILE --threads N"""

import argparse
import gc
import importlib
import os
import sys
import time
import traceback
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path

from vocabsmith.cache.folders import STORE, Results
from vocabsmith.cache.job import Job
from vocabsmith.cache.task import build_entry
from vocabsmith.errors import VocabsmithError, explain_os_error
from vocabsmith.stages.messages import tell

_USE_DATASETS_OR_TORCH = {"stream", "convert", "calibrate", "evaluate", "check_model"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("key")
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    results = Results(arguments.results)
    job = results.read_job(arguments.key)
    _limit_libraries(job, arguments.threads)
    # A job makes millions of small objects and hardly any cycles.
    gc.set_threshold(200_000)
    started, failure, log = time.monotonic(), None, f"{job.title}\n"
    try:
        _run(job, results)
    except VocabsmithError as error:
        failure = str(error)
    except OSError as error:
        failure = explain_os_error(error, results.root)
    except MemoryError:
        failure = "The job ran out of memory. Give it more, or run fewer jobs at once."
    except Exception as error:
        log += traceback.format_exc()
        failure = f"This is a bug in vocabsmith: {error!r}. The traceback is in {arguments.log}."
    with suppress(OSError):
        ending = failure or f"Took {time.monotonic() - started:.1f} s."
        arguments.log.write_bytes(f"{log}{ending}\n".encode(errors="backslashreplace"))
    if failure:
        tell(
            results, job, failure if job.stage == "conclude" else f"{job.title} failed.\n{failure}"
        )
    return 1 if failure else 0


def _run(job: Job, results: Results) -> None:
    stage = importlib.import_module(f"vocabsmith.stages.{job.stage}")
    if job.output.startswith(STORE):
        build_entry(job, results, stage.run)
    else:
        stage.run(job, results)


def _limit_libraries(job: Job, threads: int) -> None:
    os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)
    os.environ["TOKENIZERS_PARALLELISM"] = str(threads > 1).lower()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Importing what a job never uses would take longer than many whole jobs.
    if job.stage not in _USE_DATASETS_OR_TORCH:
        sys.modules["torch"] = None  # type: ignore[assignment]
        _hide_pandas()


def _hide_pandas() -> None:
    """pyarrow imports pandas if it can, and takes only an ImportError for an answer."""

    class Refusal:
        def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
            return ModuleSpec(name, self) if name == "pandas" else None  # type: ignore[arg-type]

        def create_module(self, spec: ModuleSpec) -> None:
            raise ImportError(spec.name)

        exec_module = create_module

    sys.meta_path.insert(0, Refusal())


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    sys.stderr.flush()
    # Everything is on disk. Freeing it object by object takes long, and streaming threads can hang.
    os._exit(status)
