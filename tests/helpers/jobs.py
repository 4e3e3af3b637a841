"""Planned jobs, run in this process on the files that their rules name. No start-up to wait for."""

import re
from functools import cache

from helpers.runs import CHECKOUT
from vocabsmith.checks.check import ReportPart
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.jsonfiles import read_record
from vocabsmith.pipeline.planning.plan import make_plan


@cache
def rule_files(rule):
    """The names of its inputs, and the files of each output."""
    text = "\n".join(file.read_text() for file in CHECKOUT.glob("workflow/rules/**/*.smk"))
    body = text.partition(f"rule {rule}:")[2].partition("\nrule ")[0]
    named = re.findall(r"^ {8}(\w+)=(.*?)(?=^ {8}\w+=|^ {4}\w)", body, re.MULTILINE | re.DOTALL)
    stored = ((name, re.findall(r'plan\.stored\("\w+", "(.*?)"\)', text)) for name, text in named)
    outputs = {name: files for name, files in stored if files}
    return re.findall(r"(\w+)=plan\.upstream", body), outputs


def planned(corpora, **entries):
    """Relative paths start at the working directory."""
    return make_plan(validate(Config, {"corpora": corpora, "tokenizers": entries}))


def jobs_of(plan, rule):
    return [job for job in plan.jobs.values() if job.rule == rule]


def built(plan, job):
    """Its folder in the store, once it and all that it reads have run."""
    root = plan.results.root
    if not (root / job.folder).exists():
        for key in job.upstream_keys:
            built(plan, plan.jobs[key])
        inputs, outputs = rule_files(job.rule)
        files = {name: [root / path for path in job.inputs.get(name, ())] for name in inputs}
        files |= {name: [root / (job / file) for file in some] for name, some in outputs.items()}
        job.run(plan.results, files)
    return root / job.folder


def last_built(plan, rule):
    return built(plan, jobs_of(plan, rule)[-1])


def report_part(plan, rule):
    return read_record(last_built(plan, rule) / "report_part.json", ReportPart)


def failures(part):
    return [f"{check.name}: {check.detail}" for check in part.checks if check.passed is False]
