"""Some of one entry's jobs, run one at a time without Snakemake."""

import resource
import sys
from contextlib import closing

from measuring import ONE_THREAD, Cost, measure
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.jsonfiles import serialized
from vocabsmith.pipeline.jobs.workers import Workers
from vocabsmith.pipeline.planning.plan import make_plan

OUTPUTS = {
    "read_files": {"shard": "shard"},
    "count_words": {"words": "words"},
    "merge_counts": {"words": "words"},
    "read_parallel": {name: f"{name}.json" for name in ("whole", "steering", "held_out")},
    "count_tokens": {"frequencies": "frequencies.npy"},
    "train": {"edited": "tokenizer", "front_end": "front_end.json", "outcome": "outcome.json"},
    "special": {"edited": "tokenizer", "front_end": "front_end.json", "outcome": "outcome.json"},
    "encode_shard": {"encoded": "encoded"},
    "write_tokens": {"tokens": "tokens", "lengths": "lengths"},
    "check_tokens": {"report_part": "report_part.json"},
}


class Jobs:
    def __init__(self, files, entry, folder):
        """`files` are those of the entry's corpus, or else corpora of which it is `text`."""
        corpora = files if isinstance(files, dict) else {"text": {"files": files, "holdout": 0}}
        settings = {"corpora": corpora, "tokenizers": {"t": {"corpus": "text", **entry}}}
        self.plan = make_plan(validate(Config, {**settings, "results": str(folder / "results")}))
        self.folder = folder
        self.apart("read_files")

    def folders(self, rule):
        return [self.plan.results.root / job.folder for job in self._jobs(rule)]

    def apart(self, *rules):
        """Each job in a process of its own, as on a cluster."""
        jobs = [job for rule in rules for job in self._jobs(rule)]
        return sum(map(self._run, jobs), Cost())

    def together(self, *rules):
        """CPU seconds in a worker, as in a local run. The worker's start-up is included."""
        before = _seconds_of_children()
        with closing(Workers()):
            self.apart(*rules)
        return _seconds_of_children() - before

    def _jobs(self, rule):
        return [job for job in self.plan.jobs.values() if job.rule == rule]

    def _run(self, job):
        root = self.plan.results.root
        files = {"base": [], "downloads": []} if job.rule == "read_files" else {}
        files |= job.inputs | {name: [job / file] for name, file in OUTPUTS[job.rule].items()}
        files = {name: [root / path for path in paths] for name, paths in files.items()}
        request = serialized({"results": root, "is_alone": False, "job": job, "files": files})
        (file := root / "request.json").write_text(request)
        program = [sys.executable, "-m", "vocabsmith.pipeline.jobs", root / "job.log"]
        return measure(["bash", "-c", 'exec "$@" < "$0"', file, *program], None, ONE_THREAD)


def _seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
