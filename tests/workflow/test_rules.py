"""The rules say what their jobs read, write and need."""

import inspect
import re
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ResourceSettings

from helpers.runs import CHECKOUT
from vocabsmith.config.step_item import StepItem
from vocabsmith.steps.jobs import apply_step


@pytest.fixture(scope="module")
def workflow(tmp_path_factory):
    """As on a cluster."""
    with pytest.MonkeyPatch.context() as patch, SnakemakeApi() as api:
        patch.chdir(tmp_path_factory.mktemp("rules"))
        resources = ResourceSettings(cores=1, nodes=100, local_cores=3)
        return api.workflow(resources, snakefile=CHECKOUT / "Snakefile")._workflow


@pytest.fixture(scope="module")
def rules(workflow):
    return {rule.name: rule for rule in workflow.rules}


def test_every_rule_is_documented_and_names_its_files(rules):
    assert len(rules) > 24
    for rule in rules.values():
        assert rule.docstring, rule.name
        for files in (rule.input, rule.output):
            named = sum(len(v) if isinstance(v, list) else 1 for _, v in files.items())
            assert named == len(files), rule.name


def test_every_job_asks_for_resources(rules):
    for rule in (rule for rule in rules.values() if rule.shellcmd):
        assert {"mem_mb", "runtime"} <= set(rule.resources.keys()), rule.name


@pytest.mark.parametrize(("name", "extras"), [("vocabsmith", []), ("model", ["model"])])
def test_a_conda_environment_has_the_dependencies_at_their_tested_versions(name, extras):
    def name_of(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace(".", "-")

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = ["export", "languages", "s3", *extras]
    optional = (r for extra in extras for r in project["optional-dependencies"][extra])
    names = {
        name_of(one) for one in (*project["dependencies"], *optional) if "snakemake" not in one
    }
    pins = (CHECKOUT / "constraints.txt").read_text().splitlines()[1:]
    environment = yaml.safe_load((CHECKOUT / f"workflow/envs/{name}.yaml").read_text())
    assert set(environment["dependencies"][-1]["pip"]) == {p for p in pins if name_of(p) in names}


def test_jobs_on_the_submitting_host_share_its_local_cores(workflow, rules):
    assert workflow.global_resources["local_cores"].value == 3
    local = [rule for rule in rules.values() if rule.name in workflow._localrules and rule.shellcmd]
    assert len(local) > 4 and all("local_cores" in rule.resources for rule in local)


def test_calibration_asks_for_time_in_step_with_its_tokens(workflow, rules, monkeypatch):
    pytest.importorskip("vocabsmith.outputs.calibration.settings")

    def minutes(tokens):
        job = SimpleNamespace(gigabytes=1, tokens=tokens)
        monkeypatch.setattr(workflow.globals["plan"], "_job", lambda wildcards: job)
        return (
            rules["calibrate_model"].resources["runtime"].evaluate(SimpleNamespace(key=""), 1).value
        )

    assert [minutes(tokens) - minutes(0) for tokens in (50_000, 5_000_000)] == [150, 15_000]


@pytest.mark.parametrize("kind", sorted(StepItem.model_fields.keys() - {"vocab"}))
def test_every_step_has_a_rule_that_its_job_understands(rules, kind):
    names = {*rules[kind].input.keys(), *rules[kind].output.keys()}
    assert (
        {"edited", "front_end", "outcome"}
        < names
        <= inspect.signature(apply_step).parameters.keys()
    )
