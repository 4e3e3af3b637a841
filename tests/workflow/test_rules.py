"""The rules say what their jobs read, write and need."""

import inspect
import re
import sys

import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ResourceSettings

from runs import CHECKOUT
from vocabsmith.config.entry import StepItem
from vocabsmith.pipeline.jobs.steps import apply_step


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, SnakemakeApi() as api:
        patch.chdir(tmp_path_factory.mktemp("rules"))
        patch.setattr(sys, "argv", ["snakemake", "--list-rules"])
        loaded = api.workflow(ResourceSettings(cores=1), snakefile=CHECKOUT / "Snakefile")
        return {rule.name: rule for rule in loaded._workflow.rules}


def test_every_rule_is_documented_and_names_its_files(rules):
    assert len(rules) > 24
    for rule in rules.values():
        assert rule.docstring, rule.name
        for files in (rule.input, rule.output):
            named = sum(len(v) if isinstance(v, list) else 1 for _, v in files.items())
            assert named == len(files), rule.name


def test_every_job_is_handed_its_files_and_asks_for_resources(rules):
    for rule in (rule for rule in rules.values() if rule.shellcmd):
        passed = re.findall(r"--([\w-]+) [^{]*\{(input|output)\.(\w+):q\}", rule.shellcmd)
        declared = [(s, name) for s in ("input", "output") for name, _ in getattr(rule, s).items()]
        assert passed == [(name.replace("_", "-"), side, name) for side, name in declared]
        assert {"mem_mb", "runtime"} <= set(rule.resources.keys()), rule.name


@pytest.mark.parametrize("kind", sorted(StepItem.model_fields.keys() - {"vocab"}))
def test_every_step_has_a_rule_that_its_job_understands(rules, kind):
    names = {*rules[kind].input.keys(), *rules[kind].output.keys()}
    assert (
        {"edited", "front_end", "outcome"}
        < names
        <= inspect.signature(apply_step).parameters.keys()
    )
